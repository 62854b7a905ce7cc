"""Following a run: its steps as they happen, then how it came out."""

import time
from contextlib import suppress

import typer

from prao.base.durations import parse_duration
from prao.base.errors import InvalidInput
from prao.client.client import Client
from prao.run.cli_commands import cli_command
from prao.run.views import ENDED, Run
from prao.surfaces.cli import FAILED, NEEDS_A_PERSON
from prao.surfaces.cli.session import Session
from prao.surfaces.cli.steps import StepPrinter
from prao.surfaces.cli.terminal import note, print_json, say
from prao.surfaces.cli.views import show_escalation, show_outcome

_GLANCE = 0.1
_LOOK = 1
_LONG = 5
_INTERRUPTED = 130


def patience(timeout: str | None) -> float:
    try:
        return float("inf") if timeout is None else parse_duration(timeout)
    except ValueError as error:
        raise InvalidInput(f"--timeout: {error}.") from None


def follow(session: Session, run_id: str, *, json: bool, after: int = 0, limit: float = float("inf")) -> int:
    """Show the trace from `after` on, until the run ends or needs a person. Returns the exit status."""
    client, printer = session.client, StepPrinter(aside=json, seen=after)
    try:
        _watch(session, run_id, printer, time.monotonic() + limit)
    except KeyboardInterrupt:
        printer.end_line()
        _say_it_is_kept(session, run_id)
        raise typer.Exit(_INTERRUPTED) from None
    printer.end_line()
    run = client.get(run_id)
    open_ids = _blocked_on(client, run)
    if json:
        print_json(run)
    else:
        say()
        for escalation_id in open_ids:
            show_escalation(client.escalation(escalation_id), run.tenant)
            say()
        show_outcome(run)
    if open_ids:
        return NEEDS_A_PERSON
    if run.status not in ENDED:
        _say_it_is_kept(session, run_id)
    return 0 if run.status in ("succeeded", "ignored") else FAILED


def carry_on(
    session: Session, run_id: str, wanted: bool | None, *, json: bool, after: int, limit: float
) -> int:
    """After a command has set a run going again: follow it, if asked to or if nothing else would run it."""
    if wanted or (wanted is None and not session.has_lasting_worker):
        # A child matters for the sake of the run that is waiting for it.
        client = session.client
        while (parent := client.get(run_id).parent_id) and client.get(parent).status == "waiting":
            run_id, after = parent, len(list(client.trace(parent)))
        session.ensure_worker()
        return follow(session, run_id, json=json, after=after, limit=limit)
    if json:
        print_json(session.client.get(run_id))
    else:
        say(f"To see the run: {cli_command(session.client.tenant, 'show', run_id, '--follow')}")
    session.say_if_idle("the run is")
    return 0


def _watch(session: Session, run_id: str, printer: StepPrinter, deadline: float) -> None:
    client = session.client
    last_step = last_look = time.monotonic()
    told = settled = False
    reader = client._reader(run_id, printer.seen)
    while not settled and time.monotonic() < deadline:
        with suppress(TimeoutError):
            settled = bool(client.wait(run_id, timeout=_GLANCE))
        for entry in reader.read():
            printer.show(entry)
            last_step, told = time.monotonic(), False
        if not settled and time.monotonic() - last_look > _LOOK:
            run, last_look = client.get(run_id), time.monotonic()
            settled = bool(_blocked_on(client, run))
            if not client.workers():
                printer.end_line()
                note("No worker is up any more. Starting one.")
                session.ensure_worker()
            if not (told or settled) and last_look - last_step > _LONG:
                printer.end_line()
                note(f"{_holdup(run)} Ctrl-C stops following, and keeps the run.")
                told = True


def _blocked_on(client: Client, run: Run) -> list[str]:
    """The escalations that hold the run up, once nothing in its tree can go on without a person."""
    if run.status == "escalated" and run.escalation_id:
        return [run.escalation_id]
    found: list[str] = []
    if run.status == "waiting":
        for child in (client.get(each) for each in reversed(run.children)):
            if child.status not in ENDED:
                if not (theirs := _blocked_on(client, child)):
                    return []
                found = theirs + found
    return found


def _holdup(run: Run) -> str:
    if run.waiting_for:
        return f"The run is waiting for {run.waiting_for}."
    if run.status == "queued":
        return "The run is queued: the workers are busy, or none serves its agent's queue."
    return "The run is still at this step."


def _say_it_is_kept(session: Session, run_id: str) -> None:
    when = "goes on" if session.has_lasting_worker else "is kept, and goes on under `prao up`"
    note(f"The run {when}. To see it: {cli_command(session.client.tenant, 'show', run_id, '--follow')}")
