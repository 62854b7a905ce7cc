import subprocess

import pytest

from prao import ToolError
from prao.connectors.diffs import Line, diff_of_pull, diff_of_push, diff_of_range, parse_patch
from prao.connectors.git import Repository
from prao.connectors.github import GitHub
from prao.connectors.roots import Roots
from tests.support.github_double import GitHubDouble
from tests.support.needs import program
from tests.support.repositories import GitRepo

LONG = "".join(f"line {number}\n" for number in range(30))
ODD_NAMES = ['café "q".py', "with space.py", "plan b/x.py", "tab\tname.py", "b/a.py"]
BEFORE = {"old.txt": LONG, "gone.py": "x = 1\n", "logo.png": b"\0\1", "dos.py": "a\r\nb\r\n", "end.py": "a"}
BEFORE |= {"still.txt": "moved whole\n", "sql.txt": "-- a\nform\x0cfeed\n"} | dict.fromkeys(ODD_NAMES, "a\n")
AFTER = {"old.txt": None, "plan b/new.txt": LONG + "more\n", "gone.py": None, "logo.png": b"\0\2"}
AFTER |= {"dos.py": "a\r\nc\r\n", "end.py": "a\nb", "still.txt": None, "stillé.txt": "moved whole\n"}
AFTER |= {"sql.txt": "++ b\nform\x0cfeed\n", "fresh.py": "y\n"} | dict.fromkeys(ODD_NAMES, "b\n")


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    repo = GitRepo(tmp_path_factory.mktemp("diffs") / "shop")
    return repo, repo.commit(BEFORE), repo.commit(AFTER)


def opened(repo):
    return Repository(Roots([repo.folder]), ".")


def test_a_range_gives_each_kind_of_change(history):
    diff = diff_of_range(opened(history[0]), "HEAD~1..HEAD")
    files = {file.path: file for file in diff.files}
    assert {path: file.status for path, file in files.items() if file.status != "modified"} == {
        "plan b/new.txt": "renamed",
        "stillé.txt": "renamed",
        "gone.py": "deleted",
        "fresh.py": "added",
    }
    assert files["plan b/new.txt"].old_path == "old.txt"
    assert [path for path, file in files.items() if file.opaque] == ["logo.png"]
    assert files["dos.py"].lines == [Line("a", 1, 1), Line("b", 2, None), Line("c", None, 2)]
    assert files["end.py"].lines == [Line("a", 1, None), Line("a", None, 1), Line("b", None, 2)]
    assert diff.contents(ODD_NAMES) == dict.fromkeys(ODD_NAMES, b"b\n")
    assert set(ODD_NAMES) < files.keys()


@pytest.mark.parametrize("command", ["diff HEAD~1", "diff --binary HEAD~1", "format-patch --stdout -1"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_patch_file_equals_the_range(history, command, encoding, newline):
    saved = history[0].git(*command.split()).decode().replace("\n", newline).encode(encoding)
    assert parse_patch(saved, "x.patch") == diff_of_range(opened(history[0]), "HEAD").files


def test_a_coloured_patch_equals_the_range(history):
    coloured = history[0].git("diff", "--color=always", "HEAD~1")
    assert parse_patch(coloured, "x.patch") == diff_of_range(opened(history[0]), "HEAD").files


@pytest.mark.parametrize("line_end", [b"\r", b"  \n"])
def test_a_patch_survives_an_editor(history, line_end):
    patch = history[0].git("diff", "HEAD~1", "--", "fresh.py", "end.py")
    assert parse_patch(patch.replace(b"\n", line_end), "x") == parse_patch(patch, "x")


def test_github_equals_the_range(history):
    repo, base, head = history
    expected = diff_of_range(opened(repo), "HEAD").files
    with GitHubDouble(repo) as double:
        double.pulls[7], github = (base, head), GitHub(double.settings)
        pull = diff_of_pull(github, "acme/shop#7")
        assert pull.files == expected
        assert pull.contents(ODD_NAMES) == dict.fromkeys(ODD_NAMES, b"b\n")
        assert diff_of_push(github, "acme/shop", base, head).files == expected
        assert diff_of_push(github, "acme/shop", "0" * 40, head).files == expected


def test_a_first_commit_is_all_additions(history):
    assert {file.status for file in diff_of_range(opened(history[0]), "HEAD~1").files} == {"added"}


def test_plain_diff_is_read(tmp_path):
    for name, text in {"old/x.py": "a\n", "new/x.py": "b\n", "new/y.py": "c\n"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    patch = subprocess.run([program("diff"), "-ruN", "old", "new"], cwd=tmp_path, capture_output=True).stdout
    found = [(file.path, file.status) for file in parse_patch(patch, "x.diff")]
    assert found == [("new/x.py", "modified"), ("new/y.py", "added")]


@pytest.mark.parametrize(
    ("raw", "said"),
    [
        (b"", "holds no unified diff"),
        (b"\x89PNG\0\0\0\1", "holds no unified diff"),
        (b"--- a/x\n+++ b/x\n@@ -1,5 +1,5 @@\n a\n", "cut short"),
        (b"diff --cc x\n--- a/x\n+++ b/x\n@@@ -1 -1 +1 @@@\n", "combined diff"),
    ],
)
def test_a_bad_patch_is_explained(raw, said):
    with pytest.raises(ToolError, match=said):
        parse_patch(raw, "x.patch")


@pytest.mark.parametrize("span", ["nowhere..HEAD", "--output=x", "HEAD:dos.py", "a\0b"])
def test_a_bad_range_is_explained(history, span):
    with pytest.raises(ToolError, match="has no commit"):
        diff_of_range(opened(history[0]), span)


def test_a_folder_that_is_no_repository_is_explained(history):
    with pytest.raises(ToolError, match="is not a git repository"):
        Repository(Roots([history[0].folder]), "plan b")


def test_a_repository_cannot_borrow_from_outside_the_roots(history, tmp_path):
    (tmp_path / "pointer").mkdir()
    (tmp_path / "pointer/.git").write_text(f"gitdir: {history[0].folder}/.git\n")
    borrower = GitRepo(tmp_path / "borrower")
    (borrower.folder / ".git/objects/info/alternates").write_text(f"{history[0].folder}/.git/objects\n")
    for name in ("pointer", "borrower"):
        with pytest.raises(ToolError, match="leads outside"):
            Repository(Roots([tmp_path]), name)


def test_a_repository_runs_nothing_and_hides_nothing(tmp_path):
    repo, ran = GitRepo(tmp_path / "shop"), tmp_path / "ran"
    repo.commit({"a.py": "a\n", "b.py": "a\n", ".gitattributes": "a.py diff=x filter=x\nb.py -diff\n"})
    repo.commit({"a.py": "b\n", "b.py": "b\n"})
    for key in ("diff.external", "diff.x.command", "diff.x.textconv", "filter.x.smudge", "core.fsmonitor"):
        repo.git("config", key, f"echo > {ran}; true")
    diff = diff_of_range(opened(repo), "HEAD")
    assert [len(file.lines) for file in diff.files] == [2, 2]
    assert diff.contents(["a.py"]) == {"a.py": b"b\n"}
    assert not ran.exists()
    repo.git("diff", "HEAD~1")
    assert ran.exists()
