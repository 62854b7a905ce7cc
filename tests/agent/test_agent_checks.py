"""Mistakes in agent.yaml are found at load, each with its line."""

import re

import pytest

from tests.support.agent_folders import loaded, problems, write
from tests.support.needs import ROOT

TOOLS = """
    from prao import tool

    @tool(effect="read")
    def get_order(order_id: str): ...

    @tool(effect="irreversible")
    def refund_order(order_id: str, cents: int = 1): ...
"""


def agent(folder, text):
    return write(folder, {"agent.yaml": f"name: a\n{text}", "tools.py": TOOLS})


def playbook(*steps):
    return "tools: [get_order]\nplaybook:\n  steps:\n" + "\n".join(f"    - {step}" for step in steps)


def rule(text):
    return f"tools:\n  - name: refund_order\n    {text}"


GET = "tool: get_order, args: {order_id: '1'}"

# The mistake is on the last line of each.
MISTAKES = [
    ("descripton: x", 'unknown key "descripton". Did you mean "description"?'),
    ("memory:\n  budgt: 1", 'Did you mean "budget"?'),
    (rule("quota: {max: 1, pre: 1d}"), 'Did you mean "per"?'),
    (playbook(f"{{for_each: [1], steps: [{{{GET}, expcet: true}}]}}"), 'Did you mean "expect"?'),
    ("escalation:\n  notify: [{slack: C1, approvers: [ann]}]", "`approvers` takes Slack's member ids"),
    ("escalation:\n  notify:\n    - slack: #support", "with the quotes"),
    ("escalation:\n  notify: [{email: 'a@example.com, b@example.com'}]", "one address"),
    ("limits: 5", "write a map"),
    ("limits:\n  time: 5 fortnights", "is not a duration"),
    ("triggers:\n  - every: 1m\n  - cron: 61 * * * *", "is not a cron line"),
    ("triggers:\n  - cron: 0 9 * * *\n    timezone: Mars/Base", "is not a time zone"),
    ("triggers:\n  - {event: x, when: steps.a.ok}", 'no variable "steps"'),
    ("tenant_settings: no_such_module:settings", "No module named 'no_such_module'"),
    ("tenant_settings: os:sep", "is not a function"),
    ("tools:\n  - get_order\n  - get_order", "listed twice"),
    (rule("deny_when: args.cent > 1"), 'no argument "cent". Did you mean "cents"?'),
    (rule("quota: {max: 1, by: args.order}"), 'Did you mean "order_id"?'),
    (rule("needs_approval: result.ok"), 'no variable "result"'),
    (rule("needs_approval: args.cents >"), "not valid CEL"),
    ("done_when: calls.exists(c, d.ok)", 'no variable "d"'),
    ("done_when: signal.order_id == '1'", "signal.data"),
    ("settings: {key: {env: KEY}}\ndone_when: settings.key != ''", "is a secret"),
    ("settings:\n  key: {env: 5}", "name of an environment variable"),
    ("perceive:\n  ignore: output.x", 'no variable "output"'),
    ("input_schema: {type: objekt}", "not a JSON schema"),
    ("model: gpt", "provider:name"),
    ("model:\n  fallback:\n    - openai:a\n    - antropic:b", 'Did you mean "anthropic"?'),
    ("model: ollama:mine\nlimits:\n  usd: 1", "price of ollama:mine is unknown"),
    (playbook("{tool: refund_order}"), "not listed under `tools`"),
    (playbook("{tool: get_ordr}"), 'Did you mean "get_order"?'),
    (playbook("{tool: get_order}"), "also needs order_id"),
    (playbook("{tool: get_order, args: {order_id: '1', orderid: '1'}}"), 'Did you mean "order_id"?'),
    (playbook("{tool: get_order, args: {order_id: '${item}'}}"), 'no variable "item"'),
    (playbook("{tool: get_order, args: {order_id: '${signal.text'}}"), "no closing brace"),
    (playbook("{tool: wait, args: {timeout: 2 dais}}"), "is not a duration"),
    (playbook("{tool: wait, args: {timeout: 1h, event: e, where: evnt.text}}"), 'Did you mean "event"?'),
    (playbook("{tool: judge, args: {question: q, schema: {type: 5}}}"), "not a JSON schema"),
    (
        playbook(f"{{for_each: [1], steps: [{{id: x, {GET}}}]}}", f"{{{GET}, when: steps.x.ok}}"),
        "at this level",
    ),
    (playbook(f"{{id: me, {GET}, when: steps.me.ok}}"), 'has the id "me"'),
    (playbook(f"{{id: order, {GET}}}", f"{{{GET}, when: steps.ordr.ok}}"), 'Did you mean "order"?'),
    (playbook(f"{{id: order, {GET}}}", f"{{{GET}, when: steps.order.reslt}}"), 'Did you mean "result"?'),
    (playbook(f"{{{GET}}}") + "\n  output: ['${steps.none.ok}']", 'the id "none"'),
]


@pytest.mark.parametrize(("text", "said"), MISTAKES, ids=[said for _, said in MISTAKES])
def test_a_mistake_is_reported_on_its_line(tmp_path, text, said):
    found = problems(agent(tmp_path, text))
    assert found.startswith(f"agent.yaml:{text.count(chr(10)) + 2}: ") and said in found
    assert "\n" not in found


@pytest.mark.parametrize(
    "text",
    [
        "done_when: calls.exists(c, calls.all(args, args.ok || c.ok)) && type(output) == string",
        "done_when: math.abs(-1) == 1 && signal.text != 'signal.nothing'",
        rule("deny_when: args.order_id.startsWith('args.x') || args.size() > 2"),
        playbook("{tool: wait, args: {timeout: '${signal.data.delay}', event: e, where: event.text == ''}}"),
        playbook(f"{{for_each: [1], steps: [{{id: a, {GET}}}, {{{GET}, when: steps.a.ok && item > 0}}]}}"),
        playbook("{tool: wait, args: {event: e, where: 'event.data.n == ${signal.data.n}'}}"),
        "tenant_settings: json:loads\ntriggers: [{every: 1m, tenant: acme}, {event: x}]",
        "memory: false\ntools:\nlimits: {usd: 1}",
    ],
)
def test_what_is_sound_is_not_refused(tmp_path, text):
    assert loaded(agent(tmp_path, text)).definition.agent.name == "a"


def test_a_dollar_limit_needs_the_price_of_the_default_model(tmp_path):
    agent(tmp_path, "limits: {usd_per_day: 5}")
    assert "PRAO_PRICES" in problems(tmp_path, model="openai:mine")
    assert loaded(tmp_path, model="openai:mine", prices={"openai:mine": {"input": 1, "output": 2}})


def test_the_references_examples_load(tmp_path):
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/agents.md").read_text(), re.DOTALL)
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/agents.md").read_text(), re.DOTALL)[1]
    found = loaded(write(tmp_path, {"agent.yaml": blocks[0], "tools.py": code}), "refunds").definition
    assert list(found.rules) == list(found.tools) == ["get_order", "refund_order"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("escalation:\n  notify: [{slack: C1}]", "needs `slack_token`"),
        ("triggers:\n  - {every: 1m, for_each: settings.boxes}", "not there"),
        ("settings: {boxes: one}\ntriggers:\n  - {every: 1m, for_each: settings.boxes}", "needs a list"),
        ("triggers:\n  - {every: 1m, for_each: lists.range(1001)}", "limit is 1,000"),
        ("tenant_settings: json:loads\ntriggers:\n  - every: 1m", "must name its `tenant`"),
    ],
)
def test_a_trigger_or_notice_that_is_not_set_up_is_a_warning_on_its_line(tmp_path, text, said):
    (warning,) = loaded(agent(tmp_path, text)).warnings
    assert f"agent.yaml:{text.count(chr(10)) + 2}: " in warning and said in warning
