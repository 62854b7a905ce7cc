"""What memory knows of the services: which depends on which, and when each was deployed."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any

from pydantic import Field

from prao import ToolContext, tool
from prao.kit import Config, fingerprint, in_utc, predicate_key

from .causes import Deploy
from .series import clock, moment, service_name

Name = Annotated[str, Field(pattern=r"\S", max_length=200, coerce_numbers_to_str=True)]

_MOST_FACTS = 10_000
_MOST_DEPLOYS = 500


class Deployment(Config):
    service: Name
    version: Name = "unnamed"
    at: datetime

    def as_deploy(self) -> Deploy:
        return Deploy(service_name(self.service), self.version, in_utc(self.at).timestamp())


@tool(effect="read", kind="meta")
def remember_deploy(
    ctx: ToolContext, service: Name, version: Name = "unnamed", at: datetime | None = None
) -> dict[str, str]:
    """Keep in memory that a service was deployed, by default just now, so that diagnoses can weigh it."""
    deploy = Deployment(service=service, version=version, at=at or ctx.now).as_deploy()
    text = f"{deploy.service} {deploy.version} was deployed at {clock(deploy.at)}."
    fields = {"kind": "deploy", "service": deploy.service, "version": deploy.version}
    ctx.memory.record(text, subject=None, at=moment(deploy.at), fields=fields, id=fingerprint(text))
    return {"summary": text}


def known_deploys(ctx: ToolContext, since: float) -> list[Deploy]:
    found = ctx.memory.recall("", where={"kind": "deploy"}, since=moment(since), limit=_MOST_DEPLOYS)
    return [
        Deploy(service_name(one.fields.get("service")), str(one.fields.get("version")), one.at.timestamp())
        for one in found
    ]


def dependency_graph(ctx: ToolContext, given: Mapping[str, Any]) -> dict[str, set[str]]:
    """The `depends_on` facts, and those given. A value is a service or a list of them."""
    facts = ctx.memory.facts(limit=_MOST_FACTS)
    edges = [(fact.entity, fact.value) for fact in facts if predicate_key(fact.predicate) == "depends_on"]
    graph: dict[str, set[str]] = defaultdict(set)
    for service, needs in [*edges, *given.items()]:
        graph[service_name(service)].update(map(service_name, needs if isinstance(needs, list) else [needs]))
    return dict(graph)
