"""The functions and types that an agent names as `module:name`."""

import inspect
from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import reduce
from importlib import import_module
from typing import Any

from prao.agent.awaits import adapter_for
from prao.agent.code_hashes import code_hash
from prao.agent.definitions import Definition
from prao.agent.loading.documents import Document
from prao.agent.loading.inheritance import AgentSource
from prao.agent.loading.modules import blaming, has_module, import_beside
from prao.agent.loading.problems import Fault, Problems
from prao.agent.plans import Location
from prao.agent.tools import Tool, context_parameter
from prao.base.errors import described, suggest
from prao.runtime.django_setup import import_from_working_folder

_RULES = (("needs_approval",), ("deny_when",), ("quota", "sum"), ("quota", "by"))


class References:
    """Raises Problems."""

    def __init__(self, document: Document, line: Sequence[AgentSource]) -> None:
        self._line, self._written = line, document
        self.objects: dict[str, Any] = {}
        """Functions by their references, and the two types under `input_schema` and `output_schema`."""
        self.document = Document(deepcopy(document.data), document.sources)
        """With a JSON schema in place of each type's name, and a hash beside each rule's."""
        data = self.document.data
        for key in ("input_schema", "output_schema"):
            if isinstance(data.get(key), str):
                self.objects[key] = self._find((key,), data[key])
                data[key] = self._schema(key)
        self._function(("playbook",))
        for index in range(len(data["tools"]) if isinstance(data.get("tools"), list) else 0):
            for keys in _RULES:
                rule = self._function(("tools", index, *keys))
                if rule:
                    rule["code"] = code_hash(self.objects[rule["function"]])

    def faults(self, definition: Definition, tools: dict[str, Tool[..., Any]]) -> Iterator[Fault]:
        """Functions that cannot be called as they will be."""
        playbook = definition.agent.playbook
        if playbook and playbook.function:
            function = self.objects[playbook.function]
            if not inspect.iscoroutinefunction(function):
                yield ("playbook", "function"), "a playbook is an `async def`"
            elif len(inspect.signature(function).parameters) not in (1, 2):
                yield ("playbook", "function"), "a playbook takes `run` and, if it wants it, the job's data"
        for index, entry in enumerate(definition.agent.tools):
            for rule in entry.functions if entry.name in tools else ():
                tool, function = tools[str(entry.name)], self.objects[rule.function]
                known = {
                    *tool.spec.parameters.get("properties", {}),
                    *inspect.signature(tool.function).parameters,
                }
                for name, parameter in inspect.signature(function).parameters.items():
                    optional = (
                        parameter.kind == parameter.VAR_KEYWORD or parameter.default is not parameter.empty
                    )
                    if not (optional or name in known or name == context_parameter(function)):
                        why = f'its rule takes "{name}", and {tool.name} has no such argument'
                        yield (
                            ("tools", index),
                            f"{why}. {suggest(name, tool.spec.parameters.get('properties', {}))}",
                        )

    def _function(self, location: Location) -> dict[str, Any] | None:
        """The map at that place, if it names a function."""
        holder: Any = self.document.data
        for key in location:
            holder = (
                holder[key] if isinstance(key, int) else holder.get(key) if isinstance(holder, dict) else None
            )
        if not (isinstance(holder, dict) and isinstance(holder.get("function"), str)):
            return None
        found = self.objects[holder["function"]] = self._find((*location, "function"), holder["function"])
        if not callable(found):
            self._written.refuse([((*location, "function"), f"{holder['function']} is not a function")])
        return holder

    def _schema(self, key: str) -> dict[str, Any]:
        try:
            return adapter_for(self.objects[key]).json_schema()
        except Exception as error:
            fault = described(error).splitlines()[0]
            why = f"{self.objects[key]!r} is no type that pydantic can describe. {fault}"
            raise Problems(*self._written.placed([((key,), why)])) from error

    def _find(self, location: Location, reference: str) -> Any:
        name, _, attribute = reference.partition(":")
        module = None
        for source in self._line:
            if source.agent and reference in source.agent.objects:
                return source.agent.objects[reference]
            if attribute and source.is_folder and has_module(source.path, name):
                with blaming(source.path / f"{name}.py"):
                    module = import_beside(source.path, name)
                # An extender may have a module of the same name for something else.
                if hasattr(module, attribute.partition(".")[0]):
                    break
        if not attribute:
            self._written.refuse([(location, "write module:name, such as shop.schemas:Invoice")])
        try:
            import_from_working_folder()
            return reduce(getattr, attribute.split("."), module or import_module(name))
        except (Exception, SystemExit) as error:
            fault = described(error).replace(getattr(module, "__name__", name), name)
            why = f"{reference} cannot be imported. {fault}"
            raise Problems(*self._written.placed([(location, why)])) from error
