"""Contacts and deals, from the files that CRMs and spreadsheets export."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from statistics import median
from typing import Any, NamedTuple

from pydantic import ValidationError

from prao import ToolContext, ToolError
from prao.connectors.crm.records import Contact, Deal, Pipeline, plain_name
from prao.connectors.crm.vocabulary import contact_words, deal_words
from prao.kit import validation_message
from prao.tables import BadFile, Layouts, Spelling, Table, currency_code, lines_named, parse_number, read_grid

_USUAL_ORDER = (
    *("lead|prospect|new", "contact|engag|appointment", "qualif", "discover|needs", "value|meeting"),
    *("demo|present", "evaluat|trial|pilot|poc|proof", "decision|perception", "propos|quot"),
    *("negotiat|review", "contract|legal|procure", "commit|verbal|closing"),
)
_NOBODY = ("", "-", "none", "n/a", "unknown")
_NO = (*_NOBODY, "no", "n", "false", "0", "0.0", "nein", "non", "falsch", "faux", "falso", "allow")


class ContactList(NamedTuple):
    contacts: list[Contact]
    """Each once."""
    notes: list[str]
    """What was left out or merged."""
    columns: dict[str, Any]


def _table(
    ctx: ToolContext, file: str, layouts: Layouts, required: list[str], *, several: bool = False
) -> Table:
    try:
        given = {
            name: value for name, value in {**ctx.settings, **ctx.signal.data}.items() if value is not None
        }
        spelling = Spelling.model_validate(given)
    except ValidationError as error:
        raise ToolError(f"{file} was not read. Correct this setting: {validation_message(error)}") from None
    # One agent may read both contacts and deals, with one setting for the two.
    foreign = {*contact_words().columns, *deal_words().columns} - {*layouts.columns}
    own = {name: one for name, one in spelling.columns.items() if name.replace("_", " ") not in foreign}
    spelling = spelling.model_copy(update={"columns": own})
    grid = read_grid(ctx.read_file(file), file, layouts, required=required, spelling=spelling)
    return grid.table(layouts, required=required, one_of_several=several)


def contacts_in(ctx: ToolContext, file: str, *, one_of_several: bool = False) -> ContactList:
    table = _table(ctx, file, contact_words(), ["email"], several=one_of_several)
    plain = ("email", "name", "title", "company", "industry", "country", "timezone", "campaign")
    columns = {name: table.texts(name) for name in plain}
    first, last, sizes = map(table.texts, ("first name", "last name", "employees"))
    opt_outs, opted_out = _opt_outs(table)
    contacts: dict[str, Contact] = {}
    refused, repeated = [], []
    for row, line in enumerate(table.lines):
        fields = {name: cells[row] or None for name, cells in columns.items()}
        fields["name"] = fields["name"] or f"{first[row]} {last[row]}".strip() or None
        more = {"employees": _headcount(sizes[row]), "opted_out": opted_out[row]}
        try:
            contact = Contact.model_validate(fields | more)
        except ValidationError:
            refused.append(line)
            continue
        if contact.email in contacts:
            repeated.append(line)
        contacts[contact.email] = contact.over(contacts.get(contact.email))
    if not contacts:
        raise BadFile(f"{file} has no email address under {table.headers['email']}. Export it again.")
    if refused:
        table.notes.append(f"Left out for want of an address: {lines_named(refused)}.")
    if repeated:
        table.notes.append(f"Merged with an earlier row of the same address: {lines_named(repeated)}.")
    return ContactList([*contacts.values()], table.notes, table.column_report(**{"opted out": opt_outs}))


def _opt_outs(table: Table) -> tuple[list[str], list[bool]]:
    """The headers that tell who has opted out, and whether each row has. Any one of them is enough."""
    words = contact_words()
    further = [name for name in table.others if re.search(words.could_be_opt_out, name, re.IGNORECASE)]
    if any(name.replace("_", " ") == "opted out" for name in table.spelling.columns):
        further = []
    rows = zip(*map(table.texts, ["consent", "opted out", *further]), strict=True)
    opted_out = [
        consent.lower().replace("_", " ") in words.refusals or any(cell.lower() not in _NO for cell in cells)
        for consent, *cells in rows
    ]
    return [*filter(None, [table.headers.get("opted out")]), *further], opted_out


def _headcount(cell: str) -> int | None:
    """Often a range, such as 51-200, which counts as its lower end."""
    figure = r"(\d{1,3}(?:[.,'\u2019\s]\d{3})+(?![\de]))|(\d{1,9}(?:[.,]\d+)?(?:e\+?0?\d)?)(k\b)?"
    if cell.startswith("#") or not (found := re.search(figure, cell.lower())):  # as in #DIV/0!
        return None
    if found[1]:
        return int(re.sub(r"\D", "", found[1]))
    return round(float(found[2].replace(",", ".")) * (1_000 if found[3] else 1))


def pipeline_in(ctx: ToolContext, file: str) -> Pipeline:
    words = deal_words()
    table, ending = _table(ctx, file, words, ["stage", "amount"]), cache(words.ending)
    text = {name: table.texts(name) for name in words.columns}
    amounts, chances, currencies = table.decimals("amount"), _chances(table), _currencies(table)
    closing, active, entered = map(table.dates, ("close date", "last activity", "stage entered"))
    spelt: dict[str, str] = {}

    @cache
    def alike(name: str) -> str:
        """`Demo` and `demo` are one stage, and so for competitors and strategies."""
        return "" if name.lower() in _NOBODY else spelt.setdefault(plain_name(name) or name, name)

    deals, refused = [], []
    for row in range(len(table)):
        stage, people = text["stage"][row], text["contacts"][row]
        is_named = any(text[name][row] for name in ("id", "name", "company"))
        if not (stage or text["status"][row] or (is_named and amounts[row] is not None)):
            refused.append(table.lines[row])  # the heading or the sum of a group
            continue
        status = ending(stage) or ending(text["status"][row])
        count = re.fullmatch(r"(\d{1,6})(?:[.,]0+)?", people)
        contacts = () if count else _listed(people)
        deal = Deal(
            id=re.sub(r"^(\d+)\.0+$", r"\1", text["id"][row]),  # a data frame writes 7 as 7.0
            name=text["name"][row] or text["company"][row],
            stage=alike(text["lost at"][row] if ending(stage) else stage),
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
    if not deals:
        raise BadFile(f"{file} has no stage under {table.headers['stage']}. Export it again.")
    if refused:
        table.notes.append(f"Left out for want of a stage: {lines_named(refused)}.")
    deals = _merged(deals, table.notes)
    _identify(deals)
    stated = ctx.signal.data.get("stages") or ctx.settings.get("stages")
    stages = [alike(str(stage)) for stage in stated] if stated else _order(deals)
    return Pipeline(deals, stages, table.notes, [table.column_report()])


def _merged(rows: list[Deal], notes: list[str]) -> list[Deal]:
    """A report with contact roles repeats each deal once for every contact."""
    deals: dict[str | int, Deal] = {}
    differing: dict[str, None] = {}
    for number, row in enumerate(rows):
        deal = deals.setdefault(row.id or number, row)
        if row.amount not in (None, deal.amount) or row.stage not in ("", deal.stage):
            differing[deal.id] = None
        if deal is not row and row.contacts:
            deal.contacts = tuple(dict.fromkeys(deal.contacts + row.contacts))
            deal.contact_count = len(deal.contacts)
    if len(deals) < len(rows):
        notes.append(f"Rows that repeat a deal's id were counted once: {len(rows) - len(deals):,}.")
    if differing:
        ids = ", ".join(id[:40] for id in list(differing)[:10])
        notes.append(f"The rows of these deals differ in amount or stage, and the first was used: {ids}.")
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


def _chances(table: Table) -> list[float | None]:
    """Written as 0.4, 40% or 40."""
    values = table.decimals("probability")
    whole = 100 if any(value and value > 1 for value in values) else 1
    return [None if value is None else min(1, max(0, float(value / whole))) for value in values]


def _currencies(table: Table) -> list[str]:
    """From a column, or else from the amounts if they differ in it, since currencies must never be added."""
    if "currency" in table:
        codes = {cell: currency_code(cell) or cell.upper() for cell in set(table.texts("currency"))}
        return [codes[cell] for cell in table.texts("currency")]
    for header, cells in table.others.items():
        values = set(filter(None, cells))
        is_currency = len(values) > 1 and all(len(one) == 3 and currency_code(one) for one in values)
        if is_currency and "currency" not in table.spelling.columns:
            raise BadFile(
                f'Does the column "{header[:60]}" of {table.name} give the currency of each amount? '
                f'If so, add `columns: {{currency: "{header[:60]}"}}` to the settings or the job\'s data, '
                "and if not, `columns: {currency: null}`."
            )
    if len(table.currencies("amount")) < 2:
        return [""] * len(table)
    signs = (written.currency if written else "" for written in map(parse_number, table.texts("amount")))
    return [currency_code(sign) or sign for sign in signs]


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
