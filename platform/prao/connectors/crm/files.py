"""Contacts and deals, from the files that CRMs and spreadsheets export."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from statistics import median
from typing import Literal

from pydantic import ValidationError

from prao import ToolContext, ToolError
from prao.connectors.crm.records import Contact, Deal, Pipeline, plain_name
from prao.kit import validation_message
from prao.tables import BadFile, Spelling, Table, read_table

_COMPANY = ["company name", "account name", "account", "organization", "organisation", "associated company"]
_CONTACTS = {
    "email": ["email address", "work email", "mail"],
    "name": ["full name", "contact name", "contact"],
    "first name": ["given name"],
    "last name": ["surname", "family name"],
    "title": ["job title", "position", "role"],
    "company": _COMPANY,
    "industry": ["sector"],
    "employees": ["number of employees", "no of employees", "employee count", "headcount", "company size"],
    "country": ["country region", "mailing country"],
    "timezone": ["tz"],
    "campaign": ["campaign name"],
    "opted out": [
        "unsubscribed",
        "email opt out",
        "unsubscribed from all email",
        "opt out",
        "do not contact",
    ],
}
_DEALS = {
    "stage": ["deal stage", "stage name", "sales stage", "opportunity stage", "pipeline stage"],
    "amount": [
        "value",
        "deal value",
        "deal amount",
        "deal size",
        "total amount",
        "acv",
        "arr",
        "close value",
    ],
    "id": ["deal id", "record id", "opportunity id"],
    "name": ["deal name", "opportunity name", "deal", "opportunity", "title", "deal title"],
    "status": ["deal status", "outcome"],
    "lost at": ["lost at stage", "lost stage", "last stage", "previous stage", "furthest stage"],
    "company": [*_COMPANY, "customer"],
    "owner": ["deal owner", "opportunity owner", "sales rep", "rep", "sales agent"],
    "owner email": ["deal owner email", "opportunity owner email"],
    "currency": ["currency code", "amount currency"],
    "probability": ["deal probability", "probability %", "win probability"],
    "close date": ["expected close date", "expected close", "closing date", "closed"],
    "last activity": ["last activity date", "last contacted", "last contact"],
    "stage entered": ["date entered current stage", "last stage change", "last stage change date"],
    "contacts": [
        "number of associated contacts",
        "contact count",
        "associated contact",
        "contact emails",
        "contact email",
    ],
    "competitor": ["competitors", "main competitors", "competition"],
    "strategy": ["sales strategy", "approach", "play"],
}
_USUAL_ORDER = (
    *("lead|prospect|new", "contact|engag|appointment", "qualif", "discover|needs", "value|meeting"),
    *("demo|present", "evaluat|trial|pilot|poc|proof", "decision|perception", "propos|quot"),
    *("negotiat|review", "contract|legal|procure", "commit|verbal|closing"),
)
_NOBODY = ("", "-", "none", "n/a", "unknown")
_NO = (*_NOBODY, "no", "n", "false", "0", "0.0", "nein", "non", "falsch", "faux", "falso")


def _table(ctx: ToolContext, file: str, columns: dict[str, list[str]], required: list[str]) -> Table:
    try:
        given = {
            name: value for name, value in {**ctx.settings, **ctx.signal.data}.items() if value is not None
        }
        spelling = Spelling.model_validate(given)
    except ValidationError as error:
        raise ToolError(f"{file} was not read. Correct this setting: {validation_message(error)}") from None
    return read_table(ctx.read_file(file), file, columns, required=required, spelling=spelling)


def contacts_in(ctx: ToolContext, file: str) -> tuple[list[Contact], list[str]]:
    """The contacts, each once, and notes on what was left out."""
    table = _table(ctx, file, _CONTACTS, ["email"])
    plain = ("email", "name", "title", "company", "industry", "country", "timezone", "campaign")
    columns = {name: table.texts(name) for name in plain}
    first, last, opted_out, sizes = map(table.texts, ("first name", "last name", "opted out", "employees"))
    contacts: dict[str, Contact] = {}
    refused = []
    for row, line in enumerate(table.lines):
        fields = {name: cells[row] or None for name, cells in columns.items()}
        fields["name"] = fields["name"] or f"{first[row]} {last[row]}".strip() or None
        more = {"employees": _headcount(sizes[row]), "opted_out": opted_out[row].lower() not in _NO}
        try:
            contact = Contact.model_validate(fields | more)
            contacts[contact.email] = contact.over(contacts.get(contact.email))
        except ValidationError:
            refused.append(line)
    if not contacts:
        raise BadFile(f"{file} has no email address under {table.headers['email']}. Export it again.")
    if refused:
        more_lines = f" and {len(refused) - 10:,} more" if refused[10:] else ""
        lines = ", ".join(map(str, refused[:10]))
        table.notes.append(f"Left out for want of an address: line {lines}{more_lines}.")
    return [*contacts.values()], table.notes


def _headcount(cell: str) -> int | None:
    """Often a range, such as 51-200, which counts as its lower end."""
    figure = r"(\d{1,3}(?:[.,'\u2019\s]\d{3})+(?![\de]))|(\d{1,9}(?:[.,]\d+)?(?:e\+?0?\d)?)(k\b)?"
    if cell.startswith("#") or not (found := re.search(figure, cell.lower())):  # as in #DIV/0!
        return None
    if found[1]:
        return int(re.sub(r"\D", "", found[1]))
    return round(float(found[2].replace(",", ".")) * (1_000 if found[3] else 1))


def pipeline_in(ctx: ToolContext, file: str) -> Pipeline:
    table = _table(ctx, file, _DEALS, ["stage", "amount"])
    text = {name: table.texts(name) for name in _DEALS}
    amounts, chances, currencies = table.decimals("amount"), _chances(table), _currencies(table)
    closing, active, entered = map(table.dates, ("close date", "last activity", "stage entered"))
    spelt: dict[str, str] = {}

    @cache
    def alike(name: str) -> str:
        """`Demo` and `demo` are one stage, and so for competitors and strategies."""
        return "" if name.lower() in _NOBODY else spelt.setdefault(plain_name(name) or name, name)

    deals = []
    for row in range(len(table)):
        stage, people = text["stage"][row], text["contacts"][row]
        status = _ending(stage) or _ending(text["status"][row])
        count = re.fullmatch(r"(\d{1,6})(?:[.,]0+)?", people)
        contacts = () if count else _listed(people)
        deal = Deal(
            id=text["id"][row],
            name=text["name"][row] or text["company"][row],
            stage=alike(text["lost at"][row] if _ending(stage) else stage),
            status=status or "open",
            company=text["company"][row],
            owner=text["owner"][row],
            owner_email=text["owner email"][row] or (text["owner"][row] if "@" in text["owner"][row] else ""),
            amount=amounts[row],
            currency=currencies[row],
            probability=chances[row],
            close_date=closing[row],
            last_activity=active[row],
            stage_entered=entered[row],
            contacts=contacts,
            contact_count=int(count[1]) if count else len(contacts) if "contacts" in table else None,
            competitors=tuple(filter(None, map(alike, _listed(text["competitor"][row])))),
            strategy=alike(text["strategy"][row]),
        )
        deals.append(deal)
    deals = _merged(deals, table.notes)
    _identify(deals)
    stated = ctx.signal.data.get("stages") or ctx.settings.get("stages")
    return Pipeline(deals, [alike(str(stage)) for stage in stated] if stated else _order(deals), table.notes)


def _merged(rows: list[Deal], notes: list[str]) -> list[Deal]:
    """A report with contact roles repeats each deal once for every contact."""
    deals: dict[str | int, Deal] = {}
    for number, row in enumerate(rows):
        if (deal := deals.setdefault(row.id or number, row)) is not row and row.contacts:
            deal.contacts = tuple(dict.fromkeys(deal.contacts + row.contacts))
            deal.contact_count = len(deal.contacts)
    if len(deals) < len(rows):
        notes.append(f"Rows that repeat a deal's id were counted once: {len(rows) - len(deals):,}.")
    return [*deals.values()]


def _identify(deals: list[Deal]) -> None:
    """Without an id, a deal is known in later files by its name, if no other has it."""
    names = Counter((deal.company, deal.name) for deal in deals)
    for number, deal in enumerate(deals, 1):
        if not deal.id and deal.name and names[deal.company, deal.name] == 1:
            deal.id = f"{deal.company}/{deal.name}"
        deal.name = deal.name or deal.id or f"Deal {number}"


def _listed(cell: str) -> tuple[str, ...]:
    """Commas separate addresses, but not names, which may hold one."""
    parts = re.split(r"[;|,\n]" if "@" in cell else r"[;|\n]", cell) if cell.lower() not in _NOBODY else ()
    return tuple(dict.fromkeys(filter(None, map(str.strip, parts))))


def _ending(stage: str) -> Literal["won", "lost"] | None:
    if re.search(r"(?:closed|\b|_)won\b(?!['\u2019])|gewonnen|gagné|ganad", stage, re.IGNORECASE):
        return "won"
    lost = r"(?:closed|\b|_)lost\b|no decision|abandoned|disqualified|verloren|perdu|perdid"
    return "lost" if re.search(lost, stage, re.IGNORECASE) else None


def _chances(table: Table) -> list[float | None]:
    """Written as 0.4, 40% or 40."""
    values = table.decimals("probability")
    whole = 100 if any(value and value > 1 for value in values) else 1
    return [None if value is None else min(1, max(0, float(value / whole))) for value in values]


def _currencies(table: Table) -> list[str]:
    if "currency" in table:
        return [cell.upper() for cell in table.texts("currency")]
    if len(signs := table.currencies("amount")) > 1:
        mixed = " and ".join(sorted(signs))
        raise BadFile(f"{table.name} has amounts in {mixed}. Add a currency column, or convert them to one.")
    return [""] * len(table)


def _order(deals: Sequence[Deal]) -> list[str]:
    """By the stages' numbers, their probabilities or their names, whichever first tells them all apart."""
    chances: dict[str, list[float]] = defaultdict(list)
    for deal in deals:
        if deal.stage and deal.status != "won":
            chances[deal.stage] += [deal.probability] if deal.status == "open" and deal.probability else []
    by_number = {stage: int(found[0]) for stage in chances if (found := re.search(r"\d{1,3}", stage))}
    by_chance = {stage: median(stated) for stage, stated in chances.items() if stated}
    by_name = {s: n for s in chances for n, words in enumerate(_USUAL_ORDER) if re.search(words, s.lower())}
    for ranks in (by_number, by_chance, by_name):
        if len(set(ranks.values())) == len(chances):
            return sorted(chances, key=ranks.__getitem__)
    return []
