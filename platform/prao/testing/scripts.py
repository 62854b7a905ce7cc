"""A model's part, written by a test."""

from collections.abc import Callable, Iterable
from typing import Any

from prao.base.values import as_json
from prao.run.chat import ModelRefused, Prompt, Reply, ToolRequest


class Call:
    """A line of a model's script: the model calls `tool` with `args`.

    A list of these is several calls in one reply.
    """

    def __init__(self, tool: str, /, **args: Any) -> None:
        self.request = ToolRequest(tool=tool, args=args)


class Finish:
    """A line of a model's script: the model gives `output` as its final answer, or as that of a `judge`."""

    def __init__(self, output: Any = None) -> None:
        self.output = output


Line = Call | list[Call] | Finish | Reply | Exception | str
Script = Iterable[Line] | Callable[[Prompt], Line]


class ScriptedChat:
    def __init__(self, script: Script) -> None:
        if callable(script):
            self._next_line = script
        else:
            lines = iter(script)
            self._next_line = lambda _: next(lines, ModelRefused("The model's script has no line left."))

    def window(self, model: str) -> int | None:
        return None

    def ask(self, model: str, prompt: Prompt, **how: Any) -> Reply:
        line = self._next_line(prompt)
        if isinstance(line, Exception):
            raise line
        if isinstance(line, Reply):
            return line
        if isinstance(line, Call | list):
            requests = [call.request for call in (line if isinstance(line, list) else [line])]
        elif prompt.answer_schema and isinstance(line, Finish):
            return self._priced(prompt, text=as_json({"answer": line.output}))
        elif isinstance(line, Finish):
            requests = [ToolRequest(tool="finish", args={"output": line.output})]
        else:
            return self._priced(prompt, text=line)
        return self._priced(prompt, requests=requests)

    def _priced(self, prompt: Prompt, **said: Any) -> Reply:
        """About four characters a token, so that limits on tokens bind."""
        return Reply(input_tokens=len(str(prompt)) // 4, output_tokens=len(as_json(said)) // 4, usd=0, **said)
