"""A task of the user's own Celery app, as a tool."""

from typing import Any, NoReturn

from prao.agent.config import ToolRule
from prao.agent.tools import SchemaTool, ToolSpec
from prao.base.errors import InvalidInput, ToolError
from prao.base.schemas import schema_fault

_TIMEOUT = 300


class Dispatched(Exception):
    """Raised in place of a result: the task is on its way, and its result comes later."""


class TaskTool(SchemaTool):
    """A worker's toolbox sends the task in place of calling `function`."""

    def __init__(self, rule: ToolRule) -> None:
        name, effect = str(rule.name), rule.effect or "irreversible"
        parameters = {"type": "object"} | (rule.parameters or {})
        fault = schema_fault(parameters)
        if fault:
            raise InvalidInput(f"`parameters` is {fault}")
        if "properties" in parameters:  # a task refuses an unknown argument only once it has been sent
            parameters.setdefault("additionalProperties", False)

        def without_a_worker(**_: Any) -> NoReturn:
            raise ToolError(
                f"{name} is the Celery task {rule.task}, which only a worker can send. "
                f"Give the Harness a stand-in: tools={{{name!r}: …}}."
            )

        spec = ToolSpec(
            name=name,
            effect=effect,
            kind="information" if effect == "read" else "action",
            description=rule.description,
            parameters=parameters,
            targets=rule.targets,
            timeout=rule.timeout or _TIMEOUT,
        )
        super().__init__(without_a_worker, spec)
        self.task, self.queue, self.code = str(rule.task), rule.queue, ""
