"""An episode's gist: what is left of it without ids, times and numbers. Repeats have the same one."""

import re

from prao.base.values import as_json
from prao.memory.records.episodes import Episode

_HEAD = 3_000
_OF_A_CUT_LINE = 100
_WORD = re.compile(r"[\w@]+(?:[.+-][\w@]+)*", re.ASCII)
_PARTICULAR = re.compile(
    r".*[\d@].*|[AP]M|(Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan(uary)?"
    r"|Feb(ruary)?|Mar(ch)?|Apr(il)?|May|June?|July?|Aug(ust)?|Sep(tember)?|Oct(ober)?|(Nov|Dec)(ember)?"
)
_REASONING = re.compile(r"\nBecause: .*(?=\nGot: )", re.DOTALL)


def is_routine(episode: Episode) -> bool:
    """Whether it is the loop's own record of a call, or of a run's end."""
    return bool(episode.run_id and episode.id.startswith(f"{episode.run_id}/"))


def particulars(text: str) -> set[str]:
    return set(filter(_PARTICULAR.fullmatch, _WORD.findall(text[:_HEAD])))


def gist(episode: Episode) -> str:
    told = as_json([episode.outcome, episode.fields])
    if not is_routine(episode):
        return _general(f"{told}\n{episode.text}")
    # A model words its reasons anew each time, and a longer number moves the place where a line was cut.
    lines = _general(_REASONING.sub("", episode.text)).splitlines()
    return "\n".join([told, *(line[:_OF_A_CUT_LINE] if line.endswith("…") else line for line in lines)])


def _general(text: str) -> str:
    head = _WORD.sub(lambda word: "#" if _PARTICULAR.fullmatch(word[0]) else word[0], text[:_HEAD])
    return head + text[_HEAD:]
