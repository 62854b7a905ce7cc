import os
from types import SimpleNamespace

import pytest

from prao import ToolError
from prao.connectors.roots import Roots


@pytest.fixture
def roots(tmp_path):
    for name in ("docs/a.md", "docs/deep/b.md", "docs/.git/config", "docs-private/pay.md", "more/c.md"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    links = {"alias.md": "a.md", "out.md": "../docs-private/pay.md", "out": "../docs-private"}
    for name, target in (links | {"circle": "circle", "broken": "nothing"}).items():
        (tmp_path / "docs" / name).symlink_to(target)
    os.mkfifo(tmp_path / "docs/pipe")
    return Roots([tmp_path / "docs", tmp_path / "more"])


def test_files_are_read_from_any_root_and_through_links_that_stay_inside(roots, tmp_path):
    paths = ["a.md", "alias.md", "deep/../a.md", tmp_path / "docs/a.md", "c.md"]
    assert [roots.read(path) for path in paths] == [b"docs/a.md"] * 4 + [b"more/c.md"]


@pytest.mark.parametrize("path", ["../docs-private/pay.md", "../absent", "{top}/docs-private/pay.md"])
def test_a_path_outside_is_refused_whether_or_not_it_exists(roots, tmp_path, path):
    with pytest.raises(ToolError, match="leads outside"):
        roots.read(path.format(top=tmp_path))


@pytest.mark.parametrize("path", ["out.md", "out/pay.md", "circle/../out.md"])
def test_a_link_cannot_lead_outside(roots, path):
    with pytest.raises(ToolError, match="leads outside"):
        Roots(roots.folders[:1]).read(path)


@pytest.mark.parametrize("path", ["absent.md", "broken", "circle", "pipe", "deep", "a\0", "x" * 5_000])
def test_what_is_no_file_gets_an_error(roots, path):
    with pytest.raises(ToolError):
        roots.read(path)


def test_a_large_file_is_refused(roots):
    with pytest.raises(ToolError, match="over 5 bytes"):
        roots.read("a.md", most=5)


def test_a_listing_holds_only_what_may_be_read(roots):
    assert [file.name for file in roots.files()] == ["a.md", "alias.md", "b.md"]


@pytest.mark.parametrize("given", [None, [], "absent"])
def test_with_no_folder_named_nothing_may_be_read(tmp_path, given):
    with pytest.raises(ToolError, match="The setting `roots`"):
        Roots.of(SimpleNamespace(settings={"roots": given}, locate=tmp_path.joinpath))
