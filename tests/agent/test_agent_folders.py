"""Reading folders: files, `extends`, the catalog, tools, examples and the scaffold."""

import shutil
import subprocess
import sys

import pytest

from prao import Conflict, InvalidInput
from prao.agent.definitions import Definition
from prao.agent.loading import catalog as catalog_module
from prao.agent.loading import examples, scaffold
from tests.support.agent_folders import catalog_of, loaded, problems, write


def tools_py(**results):
    functions = (
        f"@tool(effect='read')\ndef {name}():\n    return {code}\n" for name, code in results.items()
    )
    return "\n".join(["from prao import tool", *functions])


@pytest.fixture(autouse=True)
def built_in(tmp_path_factory, monkeypatch):
    files = {
        "support/agent.yaml": "name: support\ntriggers: [{every: 3m}]\ntools: [look]",
        "support/tools.py": tools_py(look="'built in'"),
        "vip/agent.yaml": "name: vip\nextends: support",
    }
    monkeypatch.setattr(catalog_module, "BUILT_IN", write(tmp_path_factory.mktemp("built-in"), files))
    return catalog_module.BUILT_IN


def test_values_are_read_as_yaml_1_2_and_dates_stay_text(tmp_path):
    text = """
        name: a
        settings:
          base: &base {country: no, since: 2024-01-02, at: 12:30, size: 010}
          more: {<<: *base, size: 1e3, 404: =, smile: "\\ud83d\\ude00"}
    """
    settings = loaded(write(tmp_path, {"agent.yaml": text})).definition.agent.settings
    assert settings["base"] == {"country": "no", "since": "2024-01-02", "at": "12:30", "size": 10}
    assert settings["more"] == settings["base"] | {"size": 1000, "404": "=", "smile": "😀"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_a_version_depends_on_neither_place_encoding_nor_line_ends(tmp_path, encoding):
    files = {"agent.yaml": "name: a\ndescription: |\n  Grüße\n  aus Köln\n", "instructions.md": "Één\nTwo\n"}
    plain = loaded(write(tmp_path / "one", files)).definition
    saved = {name: text.replace("\n", "\r\n").encode(encoding) for name, text in files.items()}
    assert loaded(write(tmp_path / "two", saved)).definition.version == plain.version
    assert plain.agent.instructions == "Één\nTwo"


BOMB = "name: a\nsettings:\n  l0: &l0 [x, x]\n" + "".join(
    f"  l{n + 1}: &l{n + 1} [*l{n}, *l{n}, *l{n}]\n" for n in range(40)
)


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("name: a\ndone_when: ! calls[0].ok", 2, "Quote the expression"),
        ("name: a\ndone_when: !has(output.x) && !has(output.y)", 2, "Quote the expression"),
        ("name: a\nsettings: !!python/object:os.system {}", 2, "tags are not allowed"),
        ("name: a\nsettings: {x: ${signal.text}}", 2, "Quote an expression"),
        ("name: a\ndone_when: output ? true : false", 2, "Quote an expression"),
        ("name: a\nlimits:\n  tokens: 1\n  tokens: 2", 4, 'duplicate key "tokens", first on line 3'),
        ("name: a\nlimits:\n\ttokens: 1", 3, "not tabs"),
        ("name:\xa0a\ntools: []", 2, "no-break space"),
        ("name: my agent", 1, "write up to 64 of"),
        ("name: a\n---\nname: b", 2, "single document"),
        ("%YAML 1.1\n---\nname: a", 1, "YAML 1.2"),
        ("name: a\nsettings: {x: .inf}", 2, "finite"),
        ("name: a\nsettings: &s {x: *s}", 2, "nested more than 64"),
        pytest.param("name: a\nsettings: " + "[" * 5000, 2, "nested more than 64", id="deep"),
        ("name: a\ndescription: \x07", 2, "U+0007"),
        (b"name: a\ndescription: K\xf6ln", 2, "Save the file as UTF-8"),
        ("", 1, "must be a map"),
        pytest.param(BOMB, 14, "limit of 1 MiB", id="aliases"),
        pytest.param("name: a\n#" + "x" * 2**20, 1, "limit is 1 MiB", id="large"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_its_line(tmp_path, text, line, said):
    found = problems(write(tmp_path, {"a/agent.yaml": text}))
    assert found.startswith(f"a/agent.yaml:{line}: ") and said in found


def test_extends_merges_maps_replaces_lists_clears_nulls_and_inherits_files(tmp_path):
    files = {
        "base/agent.yaml": """
            name: base
            model: openai:small
            settings: {shop: {url: u, size: 1}, gone: 1}
            tools: [one, two]
            playbook: {steps: [{tool: one}]}
            limits: {tokens: 5, replans: 1}
        """,
        "base/instructions.md": "Be kind.",
        "base/tools.py": tools_py(one=1, two=2, three=3),
        "a/agent.yaml": """
            name: a
            extends: base
            model: {final: "openai:large"}
            settings: {shop: {size: 2}, gone: null, nothing: null}
            tools: [two, three]
            playbook: null
            limits: {tokens: null}
        """,
        "a/tools.py": tools_py(two=22),
    }
    found = loaded(write(tmp_path, files))
    agent = found.definition.agent
    assert agent.settings == {"shop": {"url": "u", "size": 2}, "nothing": None}
    assert (agent.model.loop, agent.model.final) == ("openai:small", "openai:large")
    assert (agent.limits.tokens, agent.limits.replans, agent.playbook) == (None, 1, None)
    assert agent.instructions == "Be kind."
    assert {name: tool() for name, tool in found.tools.items()} == {"two": 22, "three": 3}
    assert found.folders == [tmp_path / "a", tmp_path / "base"]
    assert loaded(tmp_path / "a").definition == found.definition


def test_a_problem_names_the_file_that_wrote_the_value(tmp_path):
    files = {
        "base/agent.yaml": "name: base\nlimits:\n  tokns: 1\ntriggers:\n  - {every: 1m}",
        "a/agent.yaml": "name: a\nextends: base\nlimits:\n  time: soon\ntriggers:\n  - {every: 0}",
    }
    places = [line.split(": ")[0] for line in problems(write(tmp_path, files)).splitlines()]
    assert sorted(places) == ["a/agent.yaml:4", "a/agent.yaml:6", "base/agent.yaml:3"]


def test_a_cycle_an_unknown_parent_and_a_missing_name_are_problems(tmp_path):
    texts = {"a": "name: a\nextends: b", "b": "name: b\nextends: a", "c": "name: c\nextends: suport"}
    write(tmp_path, {f"{name}/agent.yaml": text for name, text in (texts | {"d": "extends: vip"}).items()})
    assert "a -> b -> a" in problems(tmp_path)
    assert 'Did you mean "support"?' in problems(tmp_path, "c")
    assert problems(tmp_path, "d") == "d/agent.yaml:1: `name` is required"


def test_built_in_triggers_are_off_until_a_user_extends_the_agent(tmp_path, built_in):
    for given in (built_in, built_in / "support"):
        catalog = catalog_of(given)
        assert not catalog.problems
        assert [(a.built_in, a.definition.agent.triggers) for a in catalog.agents.values()] == [
            (True, [])
        ] * 2
    files = {"mine/agent.yaml": "name: support\nextends: support", "mine/tools.py": tools_py(look="'mine'")}
    agents = catalog_of(write(tmp_path, files)).agents
    assert not agents["support"].built_in and agents["support"].definition.agent.triggers[0].every == 180
    assert (agents["support"].tools["look"](), agents["vip"].tools["look"]()) == ("mine", "built in")


@pytest.mark.parametrize(
    "files",
    [
        {"mine/agent.yaml": "name: support\ntols: []"},
        {"mine/agent.yaml": "name: support\ntools: ["},
        {"mine/agent.yaml": "name: 'support'\ntools: [".encode("utf-16")},
        {"support/agent.yaml": "{"},
        {"support/agent.yml": "name: support"},
        {"mine/agent.yaml": "name: support", "mine/tools.py": "raise SystemExit(3)"},
        {"mine/agent.yaml": "name: support", "twin/agent.yaml": "name: support"},
    ],
)
def test_a_broken_override_hides_the_built_in_and_stops_no_other(tmp_path, files):
    catalog = catalog_of(write(tmp_path, files | {"a/agent.yaml": "name: a", "notes/todo.txt": ""}))
    assert (set(catalog.agents), set(catalog.problems)) == ({"a", "vip"}, {"support"})


def test_the_first_folder_to_have_a_name_keeps_it_and_a_missing_one_is_a_problem(tmp_path):
    write(tmp_path, {f"{name}/a/agent.yaml": f"name: a\ndescription: {name}" for name in ("one", "two")})
    catalog = catalog_of(tmp_path / "one", tmp_path / "two", tmp_path / "three")
    assert catalog.agents["a"].definition.agent.description == "one"
    assert list(catalog.problems) == [str(tmp_path / "three")]


def test_each_folder_imports_its_own_siblings_even_late(tmp_path):
    code = tools_py(look="(shop.NAME, again.NAME, __import__('late').NAME)")
    for name in "ab":
        files = {"agent.yaml": f"name: {name}\ntools: [look]", "late/__init__.py": "from shop import NAME"}
        files |= {
            "tools.py": f"import shop\nfrom . import shop as again\n{code}",
            "shop.py": f"NAME = {name!r}",
        }
        write(tmp_path / name, files)
    agents = catalog_of(tmp_path).agents
    assert [agents[name].tools["look"]() for name in "ab"] == [("a",) * 3, ("b",) * 3]
    assert "shop" not in sys.modules


def test_tools_are_imported_once_for_each_content(tmp_path):
    write(tmp_path, {"agent.yaml": "name: a\ntools: [look]", "tools.py": tools_py(look=1)})
    assert loaded(tmp_path).tools["look"] is loaded(tmp_path).tools["look"]
    assert loaded(write(tmp_path, {"tools.py": tools_py(look=2)})).tools["look"]() == 2


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"tools.py": "x = 1\nimport not_installed"}, "tools.py:2: ModuleNotFoundError"),
        ({"tools.py": "x = 1\ndef look(:"}, "tools.py:2: SyntaxError"),
        ({"tools.py": "import shop", "shop.py": "import json\njson.loads('')"}, "shop.py:2: JSONDecodeError"),
        ({"tools.py": "from prao import tool\n@tool(effect='red')\ndef look(): ..."}, "tools.py:2: @tool on"),
        ({"tools.py": "def look(): ..."}, 'agent.yaml:2: tools[0]: "look" in tools.py is not a tool'),
        (
            {"tools.py": tools_py(looks=1)},
            'agent.yaml:2: tools[0]: unknown tool "look". Did you mean "looks"?',
        ),
        ({"tools.py": tools_py(look=1).replace("look()", "look(*all)")}, "Give each argument a plain name"),
    ],
)
def test_a_tool_that_cannot_be_had_is_a_problem_with_file_and_line(tmp_path, files, said):
    assert said in problems(write(tmp_path, files | {"agent.yaml": "name: a\ntools: [look]"}))


def test_tools_come_from_entry_points_last(tmp_path, monkeypatch):
    points = (
        "[prao.tools]\none = acme_tools:one\nacme = acme_tools\nwrong = acme_tools:tool\nbad = not_there\n"
    )
    package = {
        "acme_tools.py": tools_py(one=1, two=2, three=3),
        "acme-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: acme\nVersion: 1",
        "acme-1.dist-info/entry_points.txt": points,
    }
    monkeypatch.syspath_prepend(write(tmp_path / "site", package))
    files = {"a/agent.yaml": "name: a\ntools: [one, two, three]", "a/tools.py": tools_py(three=33)}
    write(tmp_path, files | {"b/agent.yaml": "name: b\ntools: [wrong, bad]"})
    assert [tool() for tool in loaded(tmp_path).tools.values()] == [1, 2, 33]
    assert "which is no @tool" in problems(tmp_path, "b") and "not_there" in problems(tmp_path, "b")


def test_examples_are_inherited_and_the_agents_own_come_first(tmp_path):
    files = {
        "base/agent.yaml": "name: base",
        "base/examples/a.yaml": "files: [in/orders.csv]",
        "base/examples/in/orders.csv": "",
        "base/examples/m.yaml": "text: hidden",
        "a/agent.yaml": "name: a\nextends: base",
        "a/examples/m-2.yaml": "subject: ann",
        "a/examples/m.yaml": "text: mine\ndata: {day: 2024-01-02}",
    }
    first, second, inherited = examples(loaded(write(tmp_path, files)))
    assert (first.text, first.data, second.subject) == ("mine", {"day": "2024-01-02"}, "ann")
    assert inherited.files == [tmp_path / "base/examples/in/orders.csv"]
    for text, said in [("txt: x", 'Did you mean "text"'), ("files: [gone]", "there is no file")]:
        with pytest.raises(InvalidInput, match=rf"m\.yaml:1: .*{said}"):
            examples(loaded(write(tmp_path, {"a/examples/m.yaml": text})))


@pytest.mark.parametrize("name", ["my-agent", "2024", "null"])
def test_a_scaffold_loads_and_overwrites_nothing(tmp_path, name):
    assert examples(loaded(scaffold(name, tmp_path / "agents"), name))[0].text
    with pytest.raises(Conflict):
        scaffold(name, tmp_path / "agents")
    with pytest.raises(InvalidInput):
        scaffold(f"../{name}", tmp_path)


def test_a_definition_is_the_same_in_another_place_and_process(tmp_path):
    definition = loaded(scaffold("a", tmp_path / "here")).definition
    stored = definition.model_dump_json()
    assert str(tmp_path) not in stored
    assert Definition.model_validate_json(stored).version == definition.version
    shutil.copytree(tmp_path / "here", tmp_path / "there")
    code = """if True:
        from prao.base.settings import Settings
        from prao.agent.loading import load_catalog
        print(load_catalog(Settings(), ["there"]).agents["a"].definition.version)"""
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert printed.strip() == definition.version
