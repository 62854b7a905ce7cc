"""What to leave out of a request that a model has rejected, and what is remembered of that."""

import json
import re
from collections import deque
from dataclasses import dataclass, field, replace

from prao.agent.config import ModelSettings
from prao.models.media import PDF, digest
from prao.run.chat import ChatMessage, Prompt

_STREAMING = re.compile(r"(?<![a-z])stream", re.I)
_SCHEMA = re.compile(
    r"tools[.\[]\d|function_?declarations|input_schema|schema for|function\.parameters|json.schema|grammar",
    re.I,
)
_TOOL_NUMBER = re.compile(r"tools[.\[](\d+)")
_THINKING = re.compile(r"think|reasoning|signature|encrypted.content", re.I)
_KINDS = {
    "image": re.compile(r"image|vision|multi.?modal", re.I),
    "pdf": re.compile(r"pdf|document|\bfiles?\b|input_file|file_data", re.I),
}
_UNSUPPORTED = re.compile(
    r"(not|n't|only) (\w+ )?(support|accept|allow)|unsupported|no endpoints|not a multi.?modal"
    r"|unknown variant|must be a string|invalid (value|message format|content type)|missing data required"
    r"|cannot use",
    re.I,
)
# OpenAI says "unsupported image" of a damaged one, too.
_THIS_FILE = re.compile(
    r"corrupt|damaged|decod|uploaded|\bvalid\b|(image|file) format|large|exceed|pages|password|encrypted",
    re.I,
)


@dataclass(frozen=True)
class Concessions:
    no_stream: bool = False
    no_thinking: bool = False
    """Neither ask for thinking nor send earlier thinking back."""
    tools_in_words: frozenset[str] = frozenset()
    kinds: frozenset[str] = frozenset()
    """Kinds of media that the model takes none of."""
    files: frozenset[str] = frozenset()
    """The digests of the files that it is not shown."""


@dataclass
class Quirks:
    """What this process has learned of one model. Only a concession that led to a reply is kept."""

    no_stream: bool = False
    begins_in_thought: bool | None = None
    refused_kinds: set[str] = field(default_factory=set)
    shown_kinds: set[str] = field(default_factory=set)
    # Whole sets, as a provider seldom names the culprit: the others are still shown in other company.
    refused_files: deque[frozenset[str]] = field(default_factory=lambda: deque(maxlen=1000))
    tools_in_words: dict[str, frozenset[str]] = field(default_factory=dict)

    def known(self, prompt: Prompt, settings: ModelSettings, *, streams: bool) -> Concessions:
        """What a call's first request leaves out: all that is not asked for, or was rejected before."""
        files = _files(prompt.messages)
        refused = {file for group in list(self.refused_files) if group <= files.keys() for file in group}
        return Concessions(
            no_stream=self.no_stream or not (streams and settings.stream),
            no_thinking=settings.thinking is None and not any(one.native for one in prompt.messages),
            tools_in_words=self.tools_in_words.get(_tool_set(prompt), frozenset()),
            files=frozenset(refused | {file for file, kind in files.items() if kind in self.refused_kinds}),
        )

    def learn(self, prompt: Prompt, made: Concessions, known: Concessions) -> None:
        self.no_stream |= made.no_stream != known.no_stream
        if made.tools_in_words:
            self.tools_in_words[_tool_set(prompt)] = made.tools_in_words
        self.refused_kinds |= made.kinds
        self.shown_kinds |= {kind for file, kind in _files(prompt.messages).items() if file not in made.files}
        if made.files != known.files:
            self.refused_files.append(made.files - known.files)

    def concede(self, prompt: Prompt, made: Concessions, said: str, status: int | None) -> Concessions:
        """One step further than `made`, going by what the provider `said`. Unchanged if nothing may help."""
        # llama.cpp and Ollama answer 500 to what they cannot do, but most 500s pass.
        rejected = status in (None, 400, 413, 415, 422)
        if not (rejected or (status in (404, 405, 500, 501) and _UNSUPPORTED.search(said))):
            return made
        if _STREAMING.search(said) and not made.no_stream:
            return replace(made, no_stream=True)
        if _SCHEMA.search(said):
            return replace(made, tools_in_words=made.tools_in_words | _blamed_tools(prompt, said))
        kinds = {kind for kind, words in _KINDS.items() if words.search(said)}
        if _THINKING.search(said) and not kinds and not made.no_thinking:
            return replace(made, no_thinking=True)
        return self._with_fewer_files(prompt, made, said, kinds) if rejected or kinds else made

    def _with_fewer_files(self, prompt: Prompt, made: Concessions, said: str, kinds: set[str]) -> Concessions:
        shown = {file: kind for file, kind in _files(prompt.messages).items() if file not in made.files}
        present = set(shown.values())
        # Where it is unclear, PDFs go first: fewer models take them, and their text can stand in.
        suspects = (kinds & present) or present
        kind = "pdf" if "pdf" in suspects else "image"
        files = {file for file in shown if shown[file] == kind}
        clear = len(suspects) == 1 and _UNSUPPORTED.search(said) and not _THIS_FILE.search(said)
        if files and clear and kind not in self.shown_kinds:
            return replace(made, kinds=made.kinds | {kind}, files=made.files | files)
        # Files that came before the model's last reply have been taken once.
        replies = [place for place, message in enumerate(prompt.messages) if message.role == "model"]
        earlier = _files(prompt.messages[: max(replies, default=0)]).keys()
        new = {file for file in shown if shown[file] in suspects} - earlier
        return replace(made, files=made.files | ((new & files) or new or files))


def _kind(media_type: str) -> str:
    return "pdf" if media_type == PDF else "image"


def _files(messages: list[ChatMessage]) -> dict[str, str]:
    return {digest(one.data): _kind(one.media_type) for message in messages for one in message.media}


def _tool_set(prompt: Prompt) -> str:
    return digest(json.dumps([(tool.name, tool.parameters) for tool in prompt.tools]).encode())


def _blamed_tools(prompt: Prompt, said: str) -> set[str]:
    names = [tool.name for tool in prompt.tools]
    named = {name for name in names if re.search(rf"['\"`]{re.escape(name)}['\"`]", said)}
    numbered = {names[int(number)] for number in _TOOL_NUMBER.findall(said) if int(number) < len(names)}
    # Gemini counts within groups of tools, so its numbers may not be places in our list.
    return named or (numbered if "declarations" not in said.lower() else set()) or set(names)
