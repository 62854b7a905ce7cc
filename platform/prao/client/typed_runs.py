"""Giving a run's output the type that its `Agent` declares."""

from typing import Any

from prao.agent.awaits import as_type
from prao.base.errors import InvalidInput
from prao.run.views import Run, RunId


def typed_id(id: str, output_type: Any) -> str:
    if output_type is None:
        return id
    typed: RunId = RunId(id)
    typed.output_type = output_type
    return typed


def typed_run(run: Run, id: str) -> Run:
    """`id` is what the run was asked for by. A plain string leaves the output as JSON."""
    if not isinstance(id, RunId):
        return run
    output = run.output
    if run.status == "succeeded":
        output = as_type(id.output_type, output, f"The output of run {id}", InvalidInput)
    return run.model_copy(update={"id": typed_id(run.id, id.output_type), "output": output})
