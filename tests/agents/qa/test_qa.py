"""The qa agent, with a real browser on a shop in which bugs are planted."""

import json
import sys
from contextlib import ExitStack
from io import BytesIO

import pytest
from PIL import Image
from tests.support.built_in.qa.tools import look_at_pages, run_procedures, try_steps

from prao.testing import Call, Finish, Harness
from tests.support.buggy_shop import BROKEN_API, LOGIN_LOOP, PALE_BUTTON, PASSWORD, BuggyShop
from tests.support.github_double import GitHubDouble
from tests.support.needs import program, shared_data
from tests.support.repositories import GitRepo
from tests.support.slack_double import SlackDouble
from tests.support.waiting import free_port

pytestmark = pytest.mark.timeout(600)

SIGN_IN = [
    {"open": "/login"},
    {"fill": "Email", "text": "ann@example.com"},
    {"fill": "Password", "secret": "password"},
    {"click": "Sign in"},
    {"see": "Your orders"},
    {"request": "GET /api/me", "expect": "body.name == 'ann'"},
]
PRICES = {"type": "array", "items": {"properties": {"cents": {"type": "integer"}}}}
PROCEDURES = {
    "sign in": {"steps": SIGN_IN},
    "prices": {"triggers": ["src/api/*"], "steps": [{"request": "GET /api/products", "schema": PRICES}]},
    "front page": {
        "triggers": ["*.css"],
        # Twice, so that the run which records the baseline also compares a later visit with it.
        "steps": [{"open": "/"}, {"looks_like": "front page", "ignore": ["#visits"]}] * 2,
    },
}
AUTH, API, STYLE = "src/auth/middleware.py", "src/api/products.py", "static/shop.css"


@pytest.fixture
def shop():
    with BuggyShop() as served:
        yield served


@pytest.fixture
def qa(shop, tmp_path, redis_url, namespace, monkeypatch):
    """`qa(**settings)` is a Harness. Its checks run on a thread; the example's case covers their process."""
    monkeypatch.setenv("SHOP_LOGIN", PASSWORD)
    usual = {"base_url": shop.url, "procedures": PROCEDURES, "explore": {"after": "sign in"}, "attempts": 1}
    usual |= {"secrets": {"password": {"env": "SHOP_LOGIN"}}, "viewport": [480, 320], "step_timeout": 60}
    usual |= {"github_token": None, "slack_token": None}
    tools = {tool.name: tool.function for tool in (look_at_pages, run_procedures, try_steps)}
    with ExitStack() as stack:

        def make(model=None, **settings):
            (folder := tmp_path / "qa").mkdir()
            config = {"name": "qa", "extends": "qa", "settings": usual | settings}
            (folder / "agent.yaml").write_text(json.dumps(config))
            made = Harness(folder, model=model, tools=tools, redis_url=redis_url, namespace=namespace)
            return stack.enter_context(made)

        yield make


def checked(h, *paths, **data):
    return h.wait(h.submit("qa", data={"paths": list(paths), **data}).id, timeout=500)


def payload(name, **changes):
    return json.loads((shared_data("webhooks") / "github" / name).read_text()) | changes


def test_it_finds_the_planted_bugs_and_learns_from_the_login_loop(qa, shop):
    program("chromium")
    h = qa()

    def chosen(*paths):
        return [one.name for one in h.memory("qa").procedures(list(paths))]

    clean = checked(h, AUTH, API, STYLE).output
    assert (clean["verdict"], chosen(AUTH)) == ("passed", [])
    assert clean["passed"] == ["prices", "front page", "exploring: 2 of 2 pages are sound"]

    shop.bugs = {LOGIN_LOOP, BROKEN_API, PALE_BUTTON}
    run = checked(h, AUTH, API, STYLE)
    api, looks, loop = run.output["bugs"]
    files = h.files(run.id)
    assert "body[0].cents" in api["problem"] and b'"cents": null' in files[api["evidence"][0]]
    assert loop["problem"] == "Redirect loop: /login → /account → /login."
    assert Image.open(BytesIO(files[loop["evidence"][0]])).width == 480
    before, marked, after = (Image.open(BytesIO(files[name])).convert("RGB") for name in looks["evidence"])
    assert has(before, "#1c5d99") and has(after, "#e8e8e8") and has(marked, "#ff0000")
    assert all(name.encode() in files["report.md"] for name in files if name != "report.md")
    assert PASSWORD not in f"{run} {list(h.trace(run.id))} {files}"

    # Nobody wrote triggers for signing in: from here on, memory alone calls for it.
    shop.bugs = {LOGIN_LOOP}
    later = checked(h, "src/auth/tokens.py")
    assert [one["name"] for one in later.calls[1].result["procedures"]] == chosen(AUTH) != []
    assert [bug["problem"] for bug in later.output["bugs"]] == [loop["problem"]]
    assert later.output["learned"] == []
    shop.paths.clear()
    assert checked(h, "src/api/stock.py").output["verdict"] == "passed"
    assert "/login" not in shop.paths


def has(image, colour):
    return tuple(bytes.fromhex(colour[1:])) in {found for _, found in image.getcolors(1 << 20)}


def test_a_pull_request_waits_for_its_preview_and_gets_one_comment(qa, shop, tmp_path):
    repo = GitRepo(tmp_path / "shop")
    base, head = repo.commit({API: "a\n"}), repo.commit({API: "b\n", "README.md": "Shop\n"})
    event = payload("pull_request.opened.json")
    number, shop.bugs = event["number"], {BROKEN_API}
    with GitHubDouble(repo) as github:
        github.pulls[number] = (base, head)
        h = qa(**github.settings, base_url=None, preview_url=shop.url, version_path="/version")

        (first,) = h.emit("github.pull_request", data=event).run_ids
        h.work()
        assert head[:7] in h.get(first).waiting_for
        shop.commit = head
        assert h.wait(first).output["learned"] == ["prices, for changes to src/api/*"]
        (second,) = h.emit("github.pull_request", data=event).run_ids
        assert h.wait(second).output["summary"].endswith("1 failed.")

        (comment,) = github.comments
    assert "FAILED prices" in comment["body"]
    assert h.emit("github.pull_request", data=payload("pull_request.closed.json")).run_ids == []


def test_a_push_that_breaks_the_default_branch_is_told_in_slack(qa, shop, tmp_path):
    repo = GitRepo(tmp_path / "shop")
    event = payload("push.json", before=repo.commit({API: "a\n"}), after=repo.commit({API: "b\n"}))
    shop.bugs = {BROKEN_API}
    with GitHubDouble(repo) as github, SlackDouble(["qa"]) as slack:
        h = qa(**github.settings, **slack.settings)
        assert h.emit("github.push", data=event | {"ref": "refs/heads/draft"}).run_ids == []
        h.wait(h.emit("github.push", data=event).run_ids[0])
        (text,) = slack.texts("#qa")
    assert "FAILED prices" in text


def test_a_models_steps_wait_for_a_person_and_their_bug_is_remembered(qa, shop):
    shop.bugs = {BROKEN_API}
    steps = [{"request": "GET /api/products", "expect": "body[0].cents == 3900"}]
    trial = Call("try_steps", name="kettle", steps=steps, change={"paths": ["src/money/round.py"]})
    h = qa(model=[trial, Finish("The kettle has no price.")], explore={"pages": 0})

    run = h.wait(h.submit("qa", "Is the kettle priced?").id)
    assert (run.status, shop.paths) == ("escalated", [])
    h.resolve(run.escalation_id, "approve", by="ann")
    assert h.wait(run.id).status == "succeeded"

    assert checked(h, "src/money/tax.py").output["bugs"][0]["check"].startswith("kettle")


def test_a_model_looks_at_a_page_behind_the_sign_in_and_the_comment_says_what_it_saw(qa, shop, tmp_path):
    program("chromium")
    repo = GitRepo(tmp_path / "shop")
    event = payload("pull_request.opened.json")
    problem = {"path": "/account", "signed_in": True, "problem": "No heading.", "quote": "Your orders"}
    script = [
        Call("look_at_pages", paths=["/%6Cogout"]),
        Call("look_at_pages", paths=["/account"], signed_in=True),
        Finish({"opened": [], "problems": [problem, problem | {"signed_in": False}], "unchecked": []}),
    ]
    with GitHubDouble(repo) as github:
        github.pulls[event["number"]] = repo.commit({API: "a\n"}), repo.commit({API: "b\n"})
        h = qa(model=script, **github.settings, base_url=None, preview_url=shop.url)
        run = h.wait(h.emit("github.pull_request", data=event).run_ids[0], timeout=500)
        (comment,) = github.comments
    assert run.output["summary"].endswith("1 failed, 1 passed.")
    assert 'shows "Your orders". No heading.' in comment["body"]
    assert [each.media_type for message in h.prompts[-1].messages for each in message.media] == ["image/png"]
    assert not any("ogout" in path for path in shop.paths)
    assert PASSWORD not in f"{run} {h.prompts} {h.files(run.id)}"


def test_a_remembered_procedure_is_retired_once_what_it_runs_is_gone(qa):
    h = qa(explore={"pages": 0})
    h.memory("qa").learn_procedure("old", triggers=["cart/*"], steps=['{"run": "check out"}'])
    h.memory("qa").learn_procedure("words", triggers=["cart/*"], steps=["Ask the warehouse."])

    outputs = [checked(h, "cart/total.py").output for _ in range(3)]

    assert [output["verdict"] for output in outputs] == ["incomplete", "incomplete", "nothing to check"]
    assert outputs[0]["notes"] == ["To be checked by hand: words: Ask the warehouse."]


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"base_url": None}, "Set `base_url`"),
        ({"chromium": "no-such-browser"}, "The setting `chromium`"),
        ({"procedures": {"a": {"steps": [{"visit": "/"}]}}}, "procedures.a.steps.0: a step is a map"),
        ({"procedures": {"a": {"steps": [{"run": "a"}]}}}, "circle: a runs a"),
    ],
)
def test_bad_settings_say_what_to_do(qa, settings, advice):
    assert advice in checked(qa(**settings), STYLE).failure.message


def test_an_app_that_is_down_has_no_bugs(qa):
    h = qa(base_url=f"http://127.0.0.1:{free_port()}")
    assert "Check that it is up" in checked(h, API).failure.message
    assert h.memory("qa").procedures() == []


def test_what_is_missing_is_named_with_the_command_that_installs_it(qa, monkeypatch, tmp_path):
    h = qa()
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    assert "apt-get install chromium" in checked(h, STYLE).failure.message

    monkeypatch.setitem(sys.modules, "playwright.sync_api", None)
    assert "pip install" in checked(h, STYLE).failure.message
    assert checked(h, API).output["verdict"] == "passed"
