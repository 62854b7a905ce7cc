"""A reply without the messages that it quotes. History is told by its shape, which languages share."""

import re
from itertools import takewhile

_QUOTED = re.compile(r"\s{0,3}>")
_WHEN = re.compile(r"\d[:.]\d\d|\b(19|20)\d\d(?!\d)|\d/\d\d?/\d")
_WROTE = re.compile(
    r"\b(wrote|writes|schrieb|a écrit|escribió|escreveu|ha scritto|schreef|geschreven|skrev|kirjoitti|"
    r"napisał\w?|pisze|napsal\w?|napísal\w?|írta|a scris|yazd\u0131|написал\w?|написав|пишет|έγραψε|כתב|"
    r"đã viết|menulis)\b|写道|寫道|작성|書きました|のメッセージ|كتب",
    re.IGNORECASE,
)
_OPENS_WITH_DATE = re.compile(r"(On|Am|Le|El|Em|Il|Op|Den|På|Dnia|W dniu|Dne|在)\s|\d")
_DIVIDER = re.compile(
    r"[-_=* ]{2,80}(original|forwarded|reply|ursprüngliche|weitergeleitete|message|mensaje|mensagem|"
    r"messaggio|oorspronkelijk|doorgestuurd|oprindelig|opprinnelig|ursprungligt|исходное|пересылаемое|"
    r"原始|元の|원본)[\w' -]{0,30}[-_=*]{2}|begin forwarded message:",
    re.IGNORECASE,
)
_FENCED = re.compile(r"[-_=]{2}.*[-_=]{2}")
_FIELD = re.compile(r"\*{0,2}[^\W\d][\w -]{0,20}\*{0,2}[:\uff1a]")
_FROM = re.compile(
    r"\*{0,2}(from|von|de|da|van|fra|från|od|lähettäjä|feladó|kimden|от|от кого|від|差出人|发件人|寄件者|"
    r"보낸 ?사람)\s?\*{0,2}[:\uff1a]",
    re.IGNORECASE,
)
_DEVICE = re.compile(r"(sent from my|get outlook for) [\w -]{2,40}", re.IGNORECASE)
_LONGEST_SIGNATURE = 10
_RULE = re.compile(r"[-_=*\s]*")


def without_history(text: str) -> str:
    """A quotation that the writer goes on to answer stays."""
    lines = text.splitlines()
    own: list[str] = []
    at = 0
    while at < len(lines):
        ahead = [line.strip()[:400] for line in lines[at : at + 8]]
        if _DIVIDER.match(ahead[0]) or _is_header_block(ahead):
            break
        if length := _attribution(ahead):
            following = next((line for line in lines[at + length :] if line.strip()), "")
            if not _QUOTED.match(following):
                break  # the history is not marked, so nothing says where it ends
        at += length or 1
        own += [] if length else [lines[at - 1]]
    return "\n".join(_without_last_quotation(_without_signature(own))).strip()


def _is_header_block(lines: list[str]) -> bool:
    """Outlook's From, Sent, To and Subject."""
    if not any(map(_FROM.match, takewhile(_FIELD.match, lines))):
        return False
    # A second From opens another block, and the first was then the writer's own line.
    second = [at for at, line in enumerate(lines) if _FROM.match(line)][1:]
    fields = [line for line in lines[: min(second, default=None)] if _FIELD.match(line)]
    return len(fields) >= 3 and any("@" in line or _WHEN.search(line) for line in fields)


def _attribution(lines: list[str]) -> int:
    """How many lines an "On Monday, Ann wrote:" takes here, if there is one."""
    for length in (1, 2, 3):
        if len(lines) < length or not lines[length - 1] or _QUOTED.match(lines[length - 1]):
            break
        opening = lines[0].lstrip("-_= ")
        if length > 1 and (not _OPENS_WITH_DATE.match(opening) or _OPENS_WITH_DATE.match(lines[length - 1])):
            break
        said = " ".join(lines[:length])
        quotes = bool(_QUOTED.match(next(filter(None, lines[length:]), "")))
        signs = sum(map(bool, (_WHEN.search(said), _WROTE.search(said), "@" in said, quotes)))
        if signs >= 2 and said.endswith((":", "\uff1a")):
            return length
        if signs >= 2 and _WROTE.search(said) and _FENCED.fullmatch(said):  # as Zoho writes it
            return length
        if signs >= 3 and said.endswith(">"):
            return length
    return 0


def _without_signature(lines: list[str]) -> list[str]:
    """Only what a program has added: the lines below `-- ` (RFC 3676), and its advertisement."""
    own = [at for at, line in enumerate(lines) if line.strip() and not _QUOTED.match(line)]
    for at in own[1:][-_LONGEST_SIGNATURE:]:
        if lines[at].rstrip() == "--" or (at == own[-1] and _DEVICE.fullmatch(lines[at].strip())):
            return lines[:at]
    return lines


def _without_last_quotation(lines: list[str]) -> list[str]:
    """Also drops one that opens the message, if it is the only other."""
    last = len(lines)
    while last and (_QUOTED.match(lines[last - 1]) or _RULE.fullmatch(lines[last - 1])):
        last -= 1
    kept = lines[:last]
    first = next((at for at, line in enumerate(kept) if line.strip() and not _QUOTED.match(line)), last)
    return kept if any(map(_QUOTED.match, kept[first:])) else kept[first:]
