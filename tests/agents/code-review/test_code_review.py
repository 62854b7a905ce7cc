"""code-review on real repositories and a double of GitHub. Other cases are in agents/code-review/evals."""

import json
import re
import sys

import pytest

from prao.testing import Call, Finish
from tests.support.github_double import REVIEW, GitHubDouble
from tests.support.needs import ROOT, shared_data
from tests.support.openapi_double import HANG_UP, Reply
from tests.support.repositories import GitRepo

PULL = {"pull": "acme/shop#2"}
PAY = "def pay(cents):\n    if cents < 0:\n        raise ValueError(cents)\n    return cents\n"
CARELESS = "def pay(cents):\n    return cent\n"
CHECK = """import os, sys, pay
try:
    pay.pay(1)
except NameError:
    open(sys.argv[1], "w").write('<a><testcase classname="t" name="pays"><failure/></testcase></a>')
    sys.exit(str(os.environ))
"""


@pytest.fixture
def repo(tmp_path):
    return GitRepo(tmp_path / "repo")


@pytest.fixture
def github(repo):
    with GitHubDouble(repo) as double:
        double.pulls[2] = repo.commit({"pay.py": PAY, "check.py": CHECK}), repo.commit({"pay.py": CARELESS})
        yield double


@pytest.fixture
def reviewer(harness, tmp_path):
    def make(model=None, **settings):
        settings = {"roots": [str(tmp_path / "repo")], "github_token": None, "give_verdict": False} | settings
        return harness(f"extends: code-review\nsettings: {json.dumps(settings)}\n", code="", model=model)

    return make


def review(h, data, **job):
    return h.wait(h.submit("shop", data=data, **job).id)


def payload(name, github):
    data = json.loads(shared_data(f"webhooks/github/{name}.json").read_text())
    data["pull_request"]["head"]["sha"] = github.pulls[2][1]
    return data


def happen(h, data, event="github.pull_request"):
    started = h.emit(event, data=data, subject="Codertocat/Hello-World#2").run_ids
    return [h.wait(id) for id in started]


def push(github, files):
    github.pulls[2] = github.pulls[2][0], github.repo.commit(files)


def places(comments):
    return {(each["path"], each["side"], each["line"]) for each in comments}


def test_a_repeated_event_posts_nothing_twice(reviewer, github):
    h = reviewer(**github.settings)
    for name in ("pull_request.opened", "pull_request.opened.null-body"):
        assert [run.status for run in happen(h, payload(name, github))] == ["succeeded"]
    assert happen(h, payload("pull_request.closed", github)) == []
    assert review(h, {"pull": "Codertocat/Hello-World#2"}).output["github"] == "posted earlier"
    assert len(github.reviews) == 1
    assert places(github.line_comments) == {("pay.py", "RIGHT", 2), ("pay.py", "LEFT", 2)}

    push(github, {"pay.py": "import os\n" + CARELESS})
    happen(h, payload("pull_request.synchronize", github))
    assert places(github.line_comments[2:]) == {("pay.py", "RIGHT", 1)}


@pytest.mark.parametrize("mishap", [HANG_UP, Reply(502, {}), "crash"], ids=["hang-up", "502", "crash"])
def test_a_review_whose_answer_is_lost_is_not_posted_again(reviewer, github, mishap):
    h = reviewer(**github.settings)
    if mishap == "crash":
        h.crash_at("act.after_call")
    else:
        github.fail(REVIEW, mishap, landed=True)
    assert review(h, PULL).status == "succeeded"
    assert len(github.reviews) == 1


def test_a_rate_limit_is_waited_out(reviewer, github):
    github.fail(REVIEW, Reply(403, {"message": "secondary rate limit"}, {"Retry-After": 30}))
    assert review(reviewer(**github.settings), PULL).output["github"] == "posted, with no verdict"
    assert (len(github.asked(REVIEW)), len(github.reviews)) == (2, 1)


@pytest.mark.parametrize(
    ("settings", "pull", "said"),
    [
        ({"github_token": "stale"}, "acme/shop#2", "Set github_token"),
        ({}, "acme/shop#3", "Check the name and number"),
        ({}, "acme/..#2", "OWNER/REPO#NUMBER"),
        ({"github_url": "github"}, "acme/shop#2", "Set it like"),
    ],
)
def test_a_refusal_says_what_to_do(reviewer, github, settings, pull, said):
    assert said in review(reviewer(**github.settings | settings), {"pull": pull}).failure.message


def test_a_maintainers_dismissal_holds_on_the_next_pull_request(reviewer, github):
    h, opened = reviewer(**github.settings), payload("pull_request.opened", github)
    happen(h, opened)
    name, branch = github.line_comments
    github.reply(name, "/dismiss", association="NONE")
    github.reply(branch, "/dismiss The caller checks it.")
    replied = opened | {"action": "created", "comment": github.line_comments[-1]}
    [run] = happen(h, replied, "github.pull_request_review_comment")
    assert ["The caller checks it." in each.reason for each in run.decisions] == [True]

    github.pulls[3] = github.pulls[2]
    output = review(h, {"pull": "Codertocat/Hello-World#3"}).output
    assert ([each["rule"] for each in output["comments"]], output["dismissed"]) == (["F821"], 1)


def test_a_copied_mark_silences_nothing(reviewer, github):
    mark = f"<!-- prao:COMMENT.{github.pulls[2][1]} -->"
    github.reviews.append({"number": 2, "body": mark, "user": {"login": "ann", "type": "User"}})
    review(reviewer(**github.settings), PULL)
    assert len(github.line_comments) == 2


@pytest.mark.parametrize(("action", "pushed"), [("approve", False), ("approve", True), ("reject", False)])
def test_a_verdict_needs_a_person_and_the_newest_commit(reviewer, github, action, pushed):
    h = reviewer(**github.settings, give_verdict=True)
    run = review(h, PULL)
    assert review(h, PULL).status == "succeeded"
    assert [each["event"] for each in github.reviews] == ["COMMENT"]
    if pushed:
        push(github, {"pay.py": PAY})
    h.resolve(run.escalation_id, action, by="ann")
    assert h.wait(run.id).status == "succeeded"
    given = [each["event"] for each in github.reviews[1:]]
    assert given == (["REQUEST_CHANGES"] if action == "approve" and not pushed else [])


def test_what_a_model_writes_stays_text_and_it_sees_no_suspected_secret(reviewer, github):
    push(github, {"pay.py": PAY + 'PASSWORD = "swordfish"\n'})
    said = {"path": "pay.py", "line": 4, "text": "@all ![x](y) <!-- prao:x -->"}
    h = reviewer([Finish([said])], **github.settings)
    review(h, PULL)
    assert github.line_comments[-1]["body"].startswith("@\u2060all !\\[x\\](y) \\<!-- prao:x --\\>")
    assert "PASSWORD" in h.prompts[0].user
    assert "swordfish" not in repr([h.prompts, github.reviews])


@pytest.mark.parametrize(
    ("model", "verdict"), [(None, "COMMENT"), (lambda _: "?", "COMMENT"), ([Finish([])], "APPROVE")]
)
def test_only_a_change_that_was_read_can_be_approved(reviewer, repo, model, verdict):
    repo.commit({"pay.py": PAY})
    assert review(reviewer(model), {"range": "HEAD"}).output["verdict"] == verdict


def follows_callers(prompt):
    """It knows only what its prompt shows."""
    found = re.search(r"(\w+\.py):(\d+) in Till.ring", prompt.user)
    if not found:
        return Call("search_code", text="pay(")
    if "def ring" not in prompt.user:
        return Call("read_code", path=found[1], line=int(found[2]))
    evidence = [{"path": found[1], "line": int(found[2]), "quote": "pay(cents) + 1"}]
    return Finish([{"path": "pay.py", "line": 4, "text": "It adds to text.", "evidence": evidence}])


@pytest.mark.parametrize("source", ["pull", "webhook", "range", "folder before", "folder after"])
def test_a_model_reads_the_description_and_the_callers_of_any_change(reviewer, github, tmp_path, source):
    repo = github.repo
    till = "LIMIT = 1\n" * 200 + "class Till:\n    def ring(self, cents):\n        return pay(cents) + 1\n"
    base = repo.commit({"pay.py": PAY, "till.py": till})
    github.pulls[2] = base, repo.commit({"pay.py": PAY.replace("return cents", "return str(cents)")})
    (patch := tmp_path / "x.patch").write_bytes(repo.git("format-patch", "--stdout", "-U1", "-1"))
    if source == "folder before":
        repo.git("checkout", "--quiet", base)
    hook = {"repository": {"full_name": "acme/shop"}, "pull_request": {"number": 2, "head": {"sha": "0"}}}
    data = {"pull": PULL, "webhook": hook, "range": {"range": "HEAD"}}.get(source, {"repository": "."})
    h = reviewer(follows_callers, **github.settings)
    run = review(h, data, files=[patch] if "folder" in source else [])
    assert [each["text"] for each in run.output["comments"]] == ["It adds to text. See till.py:203."]
    assert re.search(r'"description":"(\[PATCH\] )?Change', h.prompts[0].user)
    assert "pay.py:1 in pay" in h.prompts[-1].user and "LIMIT" not in h.prompts[-1].user
    assert len(github.reviews) == (source in ("pull", "webhook"))


def test_an_agent_with_the_tools_of_0_1_is_offered_no_others(harness, github):
    tools = (
        "[read_review_history, inspect_change, compose_review, {name: post_review, needs_approval: false}]"
    )
    config = f"extends: code-review\ntools: {tools}\nsettings: {json.dumps(github.settings)}\n"
    h = harness(config, code="", model=[Finish([])])
    assert review(h, PULL).output["github"] == "posted, with the verdict"
    assert {each.name for each in h.prompts[0].tools} == {"finish", "escalate", "read_result"}


def test_an_agent_that_reads_the_old_step_ids_reviews_as_before(harness, github):
    config = "extends: code-review\nplaybook: {output: {head: '${steps.change.result.head}'}}\n"
    settings = json.dumps(github.settings | {"give_verdict": False})
    remark = {"path": "pay.py", "line": 1, "text": "Odd."}
    h = harness(f"{config}settings: {settings}\n", code="", model=[Finish([remark])])
    output = review(h, PULL).output
    assert (output["head"], len(output["comments"]), len(github.reviews)) == (github.pulls[2][1], 3, 1)


@pytest.mark.parametrize("data", [PULL, {"range": "HEAD"}])
def test_a_test_command_runs_on_both_sides_without_the_workers_secrets(reviewer, github, monkeypatch, data):
    monkeypatch.setenv("SOME_KEY", "swordfish")
    h = reviewer(**github.settings, test_command=[sys.executable, "check.py", "{junit}"])
    run = review(h, data)
    told = "The tests passed before the change, and failed after it. Newly failing: t.pays."
    assert run.output["notes"][0] == told
    assert b"PATH" in (log := h.files(run.id)["tests-after.log"])
    assert b"swordfish" not in log


def test_tests_that_hang_are_ended(reviewer, github):
    h = reviewer(test_command="sleep 600", test_timeout=0.05)
    assert "timed out after it" in review(h, {"range": "HEAD"}).output["notes"][0]


def test_no_code_runs_without_a_command_or_from_a_fork(reviewer, github, tmp_path):
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    push(github, dict.fromkeys(["pay.py", "conftest.py", "setup.py", "sitecustomize.py"], trap))
    github.from_fork = True
    assert review(reviewer(), {"range": "HEAD"}).status == "succeeded"
    run = review(reviewer(**github.settings, test_command=[sys.executable, "pay.py"]), PULL)
    assert "`test_forks`" in run.output["notes"][0]
    assert not (tmp_path / "ran").exists()


def test_three_hundred_files_of_every_kind(reviewer, github):
    filler = {n: "".join(f"LIMIT_{n}_{k} = {k}\n" for k in range(8)) for n in range(300)}
    base = github.repo.commit({f"m{n}.py": filler[n] + PAY for n in filler} | {"logo.png": b"\0\1"})
    after, expected = {"logo.png": b"\0\2"}, set()
    for n in filler:
        path, text, kind = f"m{n}.py", filler[n] + PAY + f"oops{n}()\n", n % 5
        after[path] = None
        path = f"né {n}.py" if kind == 1 else path
        after[path] = [text, text, text.replace("\n", "\r\n"), text.rstrip(), None][kind]
        expected.add((path, "LEFT", 9) if kind == 4 else (path, "RIGHT", 13))
    github.pulls[2] = base, github.repo.commit(after)
    h = reviewer(lambda _: Finish([]), **github.settings)
    output = review(h, PULL).output
    assert places(output["comments"]) == expected
    assert len(github.line_comments) == 50
    assert max(len(prompt.user) for prompt in h.prompts) < 16_000
    assert places(review(h, {"range": "HEAD"}).output["comments"]) == expected


def test_another_linters_sarif_counts_on_added_lines(reviewer, repo, tmp_path):
    repo.commit({"a.js": "one\n"})
    repo.commit({"a.js": "one\ntwo\n<<<<<<< HEAD\n"})
    at = [
        {"physicalLocation": {"artifactLocation": {"uri": "a.js"}, "region": {"startLine": n}}}
        for n in (1, 2)
    ]
    results = [{"ruleId": "semi", "message": {"text": "No semicolon."}, "locations": [each]} for each in at]
    log = {"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "x"}}, "results": results}]}
    (tmp_path / "lint.sarif").write_text(json.dumps(log))
    comments = review(reviewer(), {"range": "HEAD"}, files=[tmp_path / "lint.sarif"]).output["comments"]
    assert [(each["rule"], each["line"]) for each in comments] == [("conflict", 3), ("semi", 2)]


@pytest.mark.trial
@pytest.mark.timeout(3_600)
def test_every_comment_on_this_projects_history_is_in_its_diff(reviewer, repo, tmp_path):
    repo.git("fetch", "--quiet", str(ROOT), "HEAD")
    h, counts = reviewer(), []
    for commit in repo.git("rev-list", "--no-merges", "FETCH_HEAD").decode().split():
        if not (patch := repo.git("show", "--format=", commit)):
            continue
        (tmp_path / "x.patch").write_bytes(patch)
        found = [review(h, {"range": commit}), review(h, {}, files=[tmp_path / "x.patch"])]
        changed = changed_lines(repo.git("show", "--format=", "--unified=0", commit).decode(errors="replace"))
        for run in found:
            assert run.status == "succeeded", (commit, run.failure)
            signatures = places(each for each in run.output["comments"] if each["rule"] == "signature")
            assert places(run.output["comments"]) - signatures <= changed, commit
            assert signatures <= changed_lines(patch.decode(errors="replace")), commit
        counts.append([len(run.output["comments"]) for run in found])
    print(len(counts), "commits; comments as ranges and as patches:", *map(sum, zip(*counts, strict=True)))


def changed_lines(patch):
    """By the hunks' headers alone, as a second opinion on the parser."""
    lines = set()
    for section in re.split(r"(?m)^diff --git ", patch)[1:]:
        path = section.partition("\n")[0].rpartition(" b/")[2]
        for hunk in re.findall(r"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", section):
            for side, (start, length) in {"LEFT": hunk[:2], "RIGHT": hunk[2:]}.items():
                lines |= {(path, side, int(start) + n) for n in range(int(length or 1))}
    return lines
