"""Documents as sources: the folders in the setting `documents`, and the files that came with a job."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from prao import ToolContext, ToolError
from prao.connectors.documents import document_text, read_each
from prao.connectors.roots import Roots
from prao.connectors.web import read_page

from .relevance import Passage, passages_of, scores

_PAGES = (".html", ".htm")
_KINDS = (".md", ".markdown", ".txt", ".rst", ".docx", ".pdf", *_PAGES)
_KEPT_IN_MEMORY = 2_000

Shelf = Mapping[str, Sequence[Passage]]


def text_of(raw: bytes, name: str) -> str:
    """With an empty line after each paragraph and heading. Raises BadFile."""
    if name.lower().endswith(_PAGES):
        return read_page(raw, name, "text/html").text.replace("\n", "\n\n")
    return re.sub(r"(?m)^#.*$", r"\g<0>\n", document_text(raw, name))


def best_documents(query: str, shelf: Shelf) -> list[str]:
    """By their best passage. One that has no word of the query is left out."""
    names = [name for name, passages in shelf.items() for _ in passages]
    scored = scores(query, [passage for passages in shelf.values() for passage in passages])
    ranked = sorted(zip(scored, names, strict=True), key=lambda pair: -pair[0])
    return list(dict.fromkeys(name for score, name in ranked if score))


class Library:
    """A document's name starts with that of its folder. A child run gets `excerpts` of its parent's files."""

    def __init__(self, ctx: ToolContext) -> None:
        self._ctx, self._attached = ctx, ctx.signal.data.get("files") or []
        self._excerpts: Mapping[str, str] = ctx.signal.data.get("excerpts", {})
        named = Roots.of(ctx, "documents").folders if ctx.settings.get("documents") else []
        self._folders = [(folder.absolute().name, Roots([folder], "documents")) for folder in named]
        self.unreadable: list[str] = []

    def shelf(self) -> Shelf:
        shelf = {name: passages_of(text) for name, text in self._excerpts.items()}
        # The plan has already named those of the job's files that cannot be read.
        texts, _ = read_each(self._ctx, self._attached, text_of, need_one=False)
        shelf |= {name: passages_of(text) for name, text in texts.items()}
        for name, file in self._files():
            try:
                changed = file.stat()
                shelf[name] = _passages(file, name, changed.st_mtime_ns, changed.st_size)
            except (OSError, ToolError) as error:
                self.unreadable.append(str(error))
        return shelf

    def read(self, name: str) -> str:
        if name in self._excerpts:
            return self._excerpts[name]
        if name in self._attached:
            return text_of(self._ctx.read_file(name), name)
        top, _, path = name.partition("/")
        for roots in (roots for folder, roots in self._folders if folder == top):
            return text_of(roots.read(path), name)
        raise ToolError(
            f"{name} is in no folder of the setting `documents`. Give a source that a search found."
        )

    def _files(self) -> Iterator[tuple[str, Path]]:
        for top, roots in self._folders:
            folder = roots.resolve(".")
            documents = (file for file in roots.files() if file.suffix.lower() in _KINDS)
            yield from ((f"{top}/{file.relative_to(folder).as_posix()}", file) for file in documents)


@lru_cache(maxsize=_KEPT_IN_MEMORY)
def _passages(file: Path, name: str, *version: int) -> list[Passage]:
    return passages_of(text_of(file.read_bytes(), name))
