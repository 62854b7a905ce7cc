"""The tools that an MCP client is offered: one for each agent, and three for coming back to a run."""

from collections.abc import Iterable
from typing import Annotated, Any

from mcp_types import Tool, ToolAnnotations
from pydantic import BeforeValidator, Field

from prao.agent.definitions import AgentInfo
from prao.base.records import Config
from prao.base.schemas import Schema, definitions_in
from prao.base.values import as_json, fingerprint, parse_json
from prao.models.schemas import acceptable
from prao.run.chat import ToolOffer
from prao.surfaces.mcp.results import RunReport

# The default ends well before the minute after which many clients give a call up.
Wait = Annotated[
    float, Field(ge=0, le=300, description="The most seconds to wait for the result. The run goes on anyway.")
]
DEFAULT_WAIT = 30
# Models often write an object as JSON inside a string.
Data = Annotated[
    dict[str, Any], BeforeValidator(lambda given: parse_json(given) if isinstance(given, str) else given)
]


class Job(Config):
    text: str = Field(default="", description="The request, in words.")
    data: Data = Field(default={}, description="Structured input, if the agent takes any.")
    files: dict[str, str] = Field(
        default={}, description="Text files for the agent to read: content by name."
    )
    key: str = Field(
        default="",
        max_length=200,
        description="A name for this job. Calling again with the same key starts no second run.",
    )
    wait: Wait = DEFAULT_WAIT


class OfRun(Config):
    run_id: str = Field(description="As an agent's tool returned it.")


class GetRun(OfRun):
    wait: Wait = DEFAULT_WAIT


class ReadRunFile(OfRun):
    name: str = Field(description="One of the run's `files`.")
    offset: int = Field(default=0, ge=0, description="In a long text, the character to begin at.")


def _schema(model: type[Config]) -> Schema:
    schema = model.model_json_schema()
    for part in (schema, *schema["properties"].values()):
        del part["title"]
        if not part.get("default"):
            part.pop("default", None)
    return schema


_REPORT = RunReport.model_json_schema()
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
RUN_TOOLS = [
    Tool(
        name="get_run",
        description="Get the status or result of a run that an agent's tool started, after a short wait.",
        input_schema=_schema(GetRun),
        output_schema=_REPORT,
        annotations=_READS,
    ),
    Tool(
        name="cancel_run",
        description="Stop a run that an agent's tool started. What it has already done is not undone.",
        input_schema=_schema(OfRun),
        output_schema=_REPORT,
        annotations=ToolAnnotations(idempotent_hint=True, open_world_hint=False),
    ),
    Tool(
        name="read_run_file",
        description="Read one of a run's files, such as a report that it wrote.",
        input_schema=_schema(ReadRunFile),
        annotations=_READS,
    ),
]


def by_tool_name(agents: Iterable[AgentInfo]) -> dict[str, AgentInfo]:
    """Model providers take no dot in a name. An agent whose name is taken gets six more characters."""
    named: dict[str, AgentInfo] = {}
    for agent in sorted(agents, key=lambda agent: ("." in agent.name, agent.name)):
        name = agent.name.replace(".", "_")
        if name in named or any(name == tool.name for tool in RUN_TOOLS):
            name = f"{name[:57]}_{fingerprint(agent.name)[:6]}"
        named[name] = agent
    return named


def agent_tool(name: str, agent: AgentInfo) -> Tool:
    description = agent.description.strip() or f"Give a job to the agent {agent.name}."
    # In words only: a client that checked the output more strictly than prao would hide a finished run.
    if output := agent.config.get("output_schema"):
        description += f"\n\nIts `output` follows this schema: {as_json(output)}"
    return Tool(name=name, description=description, input_schema=_job_schema(agent), output_schema=_REPORT)


def _job_schema(agent: AgentInfo) -> Schema:
    """The agent's `input_schema` is the schema of `data`, in a form that every model provider takes."""
    schema = _schema(Job)
    if stated := agent.config.get("input_schema"):
        data = acceptable(ToolOffer(name=agent.name, description="", parameters=stated))
        schema |= definitions_in(data.parameters)
        described = {"description": data.description.strip()} if data.description else {}
        schema["properties"]["data"] = {k: v for k, v in data.parameters.items() if k != "$defs"} | described
        if set(data.parameters.get("required", [])) - {"files"}:
            schema["required"] = ["data"]
    return schema
