"""Thinking that a model writes into its text, between tags, and that is no part of its answer."""

import re

_TAG = re.compile(r"<(/?)(think|thinking)>")
_TAGS = ("<think>", "</think>", "<thinking>", "</thinking>")
_JSON_START = re.compile(r'\s*(\{\s*"|\[\s*["{])')


def without_thinking(text: str, *, whole: bool = True) -> str:
    """The answer in `text`. Of a text that is not yet `whole`, only what cannot still turn into a block."""
    answer, rest = "", text
    while tag := _TAG.search(rest):
        answer, rest = answer + rest[: tag.start()], rest[tag.end() :]
        closing = f"</{tag[2]}>"
        if answer.count("`") % 2 or _JSON_START.match(answer):  # The answer speaks of the tag.
            answer += tag[0]
            continue
        if tag[1]:  # The chat template wrote the opening tag.
            answer = ""
        elif closing in rest:
            rest = rest.partition(closing)[2]
        elif whole and answer.strip():
            answer += tag[0]
        else:
            rest = ""
        if not answer.strip():
            answer, rest = "", rest.lstrip()
    answer += rest
    if whole:
        return answer
    before, bracket, after = answer.rpartition("<")
    if bracket and any(tag.startswith(bracket + after) for tag in _TAGS):
        answer = before
    return answer if answer.strip() else ""


def begins_in_thought(text: str) -> bool:
    """Whether the text closes a block of thinking that it did not open."""
    tag = _TAG.search(text)
    return bool(tag and tag[1]) and without_thinking(text) != text
