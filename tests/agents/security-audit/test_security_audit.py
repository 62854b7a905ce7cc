"""security-audit on real code. Its other cases are in agents/security-audit/evals."""

import json
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest
from ruff import find_ruff_bin
from tests.support.built_in.security_audit import reports

from prao import ToolError
from prao.connectors.scanners.sarif import read_sarif
from prao.testing import Call, Finish
from tests.support.sarif_schema import sarif_validator

BLANKET = {"S311": "accepted", "S110": "accepted", "S324": "finding"}


def scripted(prompt):
    if "every match of this rule" in prompt.user:
        rule = prompt.user.partition('"rule":"')[2][:4]
        return Finish({"ruling": BLANKET.get(rule, "case_by_case"), "reason": "As the test has it."})
    return Finish({"ruling": "finding" if '"rule":"S301"' in prompt.user else "accepted"})


@pytest.fixture
def code(tmp_path):
    (tmp_path / "code").mkdir()
    return tmp_path / "code"


@pytest.fixture
def auditor(harness, code):
    config = f"extends: security-audit\nsettings: {json.dumps({'roots': [str(code)]})}\n"
    return lambda model=scripted: harness(config, code="", model=model)


def audit(h, **job):
    return h.wait(h.submit("shop", subject="project", **job).id)


def results(h, run):
    log = json.loads(h.files(run.id)["audit.sarif"])
    sarif_validator().validate(log)
    return log["runs"][0]["results"]


def test_an_installed_package_is_audited_and_then_only_its_changes(auditor, code):
    installed = Path(find_spec("django").origin).parent
    only_python = shutil.ignore_patterns("*.mo", "*.po", "__pycache__", "static", "templates", "LC_MESSAGES")
    shutil.copytree(installed, code, dirs_exist_ok=True, ignore=only_python)
    h = auditor()
    first = audit(h)
    assert first.output["files"] == first.output["opened"] > 800
    assert first.output["counts"]["unruled"] == 0

    sizes = [len(prompt.system + prompt.user) for prompt in h.prompts]
    assert len(sizes) > 100
    assert max(sizes[-50:]) < 1.25 * max(sizes[:50])
    assert all(f'"key":"{rule}"' in h.prompts[-1].user for rule in BLANKET)
    assert {each.key: each.ruling for each in first.decisions}.items() >= BLANKET.items()
    reported = {(each["ruleId"], bool(each["suppressions"])) for each in results(h, first)}
    assert {rule for rule, suppressed in reported if not suppressed} == {"S301", "S324"}
    assert len(reported) == len(dict(reported))

    with (code / "shortcuts.py").open("a") as changed:
        changed.write("import pickle, random\npickle.loads(b'')\nrandom.random()\n")
    second = audit(h)
    assert next(call for call in second.calls if call.tool == "scan_code").result["opened"] == [
        "shortcuts.py"
    ]
    assert second.usage.model_calls == 1
    assert second.output["counts"] == {
        name: n + (name != "unruled") for name, n in first.output["counts"].items()
    }


def test_the_code_has_no_say_in_its_audit(auditor, code, tmp_path):
    (code / "ruff.toml").write_text('exclude = ["*"]\nfix = true\n')
    (code / ".gitignore").write_text("*\n")
    (code / "quiet.py").write_text("# ruff: noqa\neval(input())  # noqa: S307\n")
    (code / "old_mac.py").write_bytes(b"# a comment\reval(input())\r")
    (code / "latin [1].py").write_bytes(b"# coding: latin-1\neval('\xe9' + input())\r\n")
    (code / "broken.py").write_text("print 'two'\n")
    (tmp_path / "outside.py").write_text("eval(input())\n")
    (code / "link.py").symlink_to(tmp_path / "outside.py")
    h = auditor(None)
    run = audit(h, data={"ask": False})
    found = {(each["path"], each["line"]) for each in run.output["unruled"]}
    assert found == {("quiet.py", 2), ("old_mac.py", 2), ("latin [1].py", 2)}
    assert "broken.py was not scanned" in run.output["notes"][0]
    assert {each["kind"] for each in results(h, run)} == {"review"}


def test_a_suspected_secret_reaches_no_prompt_trace_or_report(auditor, code):
    (code / "conf.py").write_text('PASSWORD = "swordfish"\neval(input())\n')
    h = auditor()
    run = audit(h)
    assert len(h.prompts) == 2
    assert "swordfish" not in repr([h.prompts, list(h.trace(run.id)), run, h.files(run.id)])


def test_a_model_reads_no_secret_and_nothing_outside_the_audited_folder(auditor, code):
    (app := code / "app").mkdir()
    (code / "other.py").write_text("KEY = 'swordfish'\n")
    files = {"a.py": "eval(input())\n", ".env": "KEY=swordfish\n", "b.yaml": "password: swordfish\n"}
    files |= {"b.js": "const apiKey = 'swordfish';\n", "b.py": "API_KEY = 'swordfish'\n"}
    for name, text in files.items():
        (app / name).write_text(text)
    reads = [Call("read_audited_code", path=name) for name in [*files, "../other.py"]]
    h = auditor([[Call("search_audited_code", text="sword"), *reads], Finish({"ruling": "finding"})])
    run = audit(h, data={"path": "app"})
    assert run.output["counts"]["findings"] == 1
    assert all(part in h.prompts[-1].user for part in ("b.yaml:1: password: <hidden>", ".env cannot be read"))
    assert "swordfish" not in repr([h.prompts, run])


def test_another_scanners_sarif_is_ruled_on_with_the_code(auditor, code, tmp_path):
    (code / "my app.js").write_text("run(query);\n")
    place = {"artifactLocation": {"index": 0}, "region": {"startLine": 1}}
    result = {"ruleIndex": 0, "message": {"id": "m", "arguments": ["query"]}}
    rule = {"id": "js/sql", "messageStrings": {"m": {"text": "{0} is tainted"}}}
    run = {
        "tool": {"driver": {"name": "other", "rules": [rule]}},
        "artifacts": [{"location": {"uri": "file:///C:/build/my%20app.js"}}],
        "results": [result | {"locations": [{"physicalLocation": place}]}, result, result | {"kind": "pass"}],
    }
    (tmp_path / "other.sarif").write_text(json.dumps({"version": "2.1.0", "runs": [run]}), "utf-16")
    h = auditor()
    done = audit(h, data={"path": "."}, files=[tmp_path / "other.sarif"])
    assert "query is tainted" in h.prompts[-1].user
    assert "1> run(query);" in h.prompts[-1].user
    assert len(results(h, done)) == 2


def test_the_sarif_that_ruff_writes_is_read(code):
    (code / "a.py").write_text("\neval(input())\n")
    command = [
        find_ruff_bin(),
        "check",
        "--isolated",
        "--no-cache",
        "--select=S",
        "--output-format=sarif",
        code,
    ]
    [hit] = read_sarif(subprocess.run(command, capture_output=True).stdout, "x.sarif", ["a.py"])
    assert (hit.path, hit.line, hit.rule) == ("a.py", 2, "S307")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "is not SARIF"),
        ("[]", "is not SARIF"),
        ('{"version": "2.1.0"}', "it lacks 'runs'"),
        ('{"version": "1.0.0"}', "write 2.1.0"),
        ('{"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "x"}}}]}', "did not finish"),
    ],
)
def test_bad_sarif_is_explained(text, said):
    with pytest.raises(ToolError, match=said):
        read_sarif(text.encode(), "x.sarif", [])


def test_a_report_that_goes_against_a_ruling_fails_the_run(auditor, code, monkeypatch):
    (code / "a.py").write_text("eval(input())\n")
    honest = reports.sarif
    monkeypatch.setattr(reports, "sarif", lambda scan, _: honest(scan, {}))
    run = audit(auditor(), data={"rulings": [{"key": "S307", "ruling": "finding"}]})
    assert "a.py:1 is reported as open, and the ruling is finding" in run.failure.message


def test_a_folder_with_nothing_to_scan_is_no_clean_audit(auditor):
    assert "holds no Python" in audit(auditor()).failure.message
