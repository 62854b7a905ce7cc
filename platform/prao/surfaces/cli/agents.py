"""Agents and their folders: agents, new, check, schema."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from prao.base.errors import InvalidInput
from prao.surfaces.cli import BAD_INPUT, options
from prao.surfaces.cli.terminal import note, print_json, say, table
from prao.surfaces.wording import counted, one_line

if TYPE_CHECKING:
    from prao.agent.definitions import AgentInfo

app = typer.Typer()


@app.command()
def agents(
    name: Annotated[str | None, Argument(metavar="[AGENT]", help="Describe this one.")] = None,
    json: options.Json = False,
) -> None:
    """List the agents, or describe one."""
    from prao.surfaces.cli.session import session

    with session() as here:
        if name:
            here.definition(name)
        found = [info for info in here.agents() if name in (None, info.name)]
        broken = {} if name else here.catalog.problems
    if json:
        print_json(found[0] if name else found)
    elif name:
        _describe(found[0])
    elif found:
        table(["agent", "description"], ([info.name, one_line(info.description)] for info in found))
    else:
        say("There are no agents. Start one with `prao new NAME`.")
    for each in broken:
        note(f"{each} does not load from its folder: `prao check` says why.")


def _describe(info: "AgentInfo") -> None:
    from prao.surfaces.cli.outputs import show_value

    say((info.name, "bold"), f"  version {info.version}\n", info.description, "\n")
    if schema := info.config.get("input_schema"):
        show_value({"Its data": schema})
        say()
    rows = ([tool.name, tool.effect, one_line(tool.description.partition("\n")[0])] for tool in info.tools)
    table(["tool", "effect", "does"], rows, whole=2)


@app.command()
def new(
    name: Annotated[str, Argument(metavar="NAME", help="Of the agent, and of its folder.")],
    parent: Annotated[
        Path | None,
        Option("--in", metavar="FOLDER", help="By default the first of PRAO_AGENTS, or ./agents."),
    ] = None,
    yaml: Annotated[bool, Option("--yaml", help="Write it as agent.yaml, and not in Python.")] = False,
    json: options.Json = False,
) -> None:
    """Make the folder of a small working agent."""
    from prao.agent.loading import scaffold
    from prao.base.settings import Settings

    searched = Settings.load().agent_folders or [Path("agents")]
    folder = scaffold(name, parent or searched[0], yaml=yaml)
    files = sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())
    if json:
        return print_json({"name": name, "folder": folder, "files": files})
    found = folder.parent.resolve() in [each.resolve() for each in searched]
    setting = "" if found else f"PRAO_AGENTS={shlex.quote(str(folder.parent))} "
    say(f"Made {folder}: {', '.join(files)}.")
    say("Try it:  ", (f"{setting}prao run {name} --example", "cyan"))
    return say("Test it: ", (f"{setting}prao eval {name}", "cyan"))


@app.command()
def check(
    folder: Annotated[
        Path | None,
        Argument(metavar="[FOLDER]", help="An agent, or a folder of them. By default, all agents."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Load agents, their examples and their cases, and report every problem."""
    from prao.agent.loading import examples
    from prao.base.settings import Settings
    from prao.surfaces.cli.session import local_catalog
    from prao.testing.cases import read_cases

    catalog = local_catalog(Settings.load_for_worker(), [folder] if folder else None)

    left_out = catalog.unasked if folder else frozenset()
    loaded = {name: each for name, each in catalog.agents.items() if name not in left_out}
    problems = {name: faults for name, faults in catalog.problems.items() if name not in left_out}
    for name, agent in loaded.items():
        try:
            examples(agent)
            read_cases([agent], catalog)
        except InvalidInput as error:
            problems[name] = str(error).splitlines()
    if not (loaded or problems):
        raise InvalidInput(
            f"There is no agent.py or agent.yaml in {folder or 'any agent folder'}. Start one with `prao new "
            "NAME`."
        )
    good = [name for name in loaded if name not in problems]
    warnings = {name: loaded[name].warnings for name in good if loaded[name].warnings}
    if json:
        print_json({"ok": not problems, "agents": good, "problems": problems, "warnings": warnings})
    else:
        for name in good:
            say(("ok      ", "green"), name)
            for warning in warnings.get(name, []):
                say(("warning: ", "yellow"), warning, indent=2)
        for name, faults in problems.items():
            say(("broken  ", "bold red"), f"{name}: {counted(len(faults), 'problem')}")
            say("\n".join(faults), indent=2)
    raise typer.Exit(BAD_INPUT if problems else 0)


@app.command()
def schema(json: options.Json = False) -> None:
    """Print the JSON Schema of agent.yaml, for editors."""
    from prao.agent.loading.schema import agent_schema

    print_json(agent_schema())
