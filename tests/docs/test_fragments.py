"""The manual's links, and those of its examples that no walkthrough types in."""

import re
import shlex
from urllib.parse import urlsplit

import pytest
from ruamel.yaml import YAML
from typer.main import get_command

from ops import write_reference
from prao.agent.config import AgentConfig
from prao.agent.loading.catalog import load_catalog
from prao.base.settings import Settings
from prao.surfaces.cli import app, memory
from prao.testing.cases import Written
from tests.support.manual import PAGES, ROOT, examples, tokens

EXAMPLES = examples(*PAGES)


def anchors(page):
    parsed = tokens(page)
    titles = [parsed[n + 1].content for n, token in enumerate(parsed) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def inline(page, *kinds):
    return [child for token in tokens(page) for child in token.children or [] if child.type in kinds]


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for token in inline(page, "link_open", "image"):
            link = urlsplit(token.attrs.get("href") or token.attrs["src"])
            target = page.parent / link.path if link.path else page
            if not link.scheme and not (
                target.exists() and (not link.fragment or link.fragment in anchors(target))
            ):
                broken.append(f"{page.relative_to(ROOT)}: {link.geturl()}")
    assert broken == []


def test_the_reference_is_what_the_code_says():
    kept = {page.name: page.read_text() for page in write_reference.FOLDER.iterdir()}
    assert kept == write_reference.pages(), "Run `make reference`."


def faults_in(line):
    command = get_command(app.app)
    words = shlex.split(re.sub(r"[\[\]]", " ", line), comments=True)[1:]
    while words and hasattr(command, "commands") and re.fullmatch("[a-z][a-z-]*", words[0]):
        word = words.pop(0)
        if not (command := get_command(memory.app) if word == "memory" else command.commands.get(word)):
            return [word]
    flags = {"--help", *(flag for each in command.params for flag in (*each.opts, *each.secondary_opts))}
    return [word for word in words if word.startswith("--") and word.partition("=")[0] not in flags]


def test_every_command_and_flag_that_is_shown_exists():
    lines = [
        line.removeprefix("$ ")
        for each in EXAMPLES
        if each.language in ("", "sh")
        for line in each.text.splitlines()
    ]
    lines += [token.content for page in PAGES for token in inline(page, "code_inline")]
    commands = [line for line in lines if re.match(r"prao (?!COMMAND)", line)]
    assert len(commands) > 50
    assert faults_in("prao run x --exmple") == ["--exmple"]
    assert {line: faults for line in commands if (faults := faults_in(line))} == {}


OUR_YAML = [
    each for each in EXAMPLES if each.language == "yaml" and not each.text.startswith("# alertmanager")
]


@pytest.mark.parametrize("example", OUR_YAML, ids=str)
def test_every_piece_of_yaml_is_a_case_or_loads_as_an_agent(example, tmp_path):
    written = YAML().load(example.text)
    if "expect" in written:
        Written.model_validate(YAML(typ="safe").load(example.text))
        return
    name = written.setdefault("name", "fragment")
    (tmp_path / name).mkdir()
    YAML().dump(written, tmp_path / name / "agent.yaml")
    for beside in examples(example.page):
        if beside.file == f"agents/{name}/tools.py":
            (tmp_path / name / "tools.py").write_text(beside.text)
    if "- mcp:" in example.text:  # its server is the reader's own
        AgentConfig.model_validate(YAML(typ="safe").load(tmp_path / name / "agent.yaml"))
    else:
        catalog = load_catalog(Settings(_env_file=None), [tmp_path])
        assert catalog.problems == {}
        assert catalog.agents[name].warnings == []
