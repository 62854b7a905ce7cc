"""Jobs that come as a plain Celery task. Their sender gets no reply, so a bad one becomes a failed run."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from prao.base.errors import Conflict, InvalidInput, UnknownAgent, suggest
from prao.base.values import encodable, shortened
from prao.run import traceparents
from prao.run.jobs import checked_job, is_web_address, refused_job
from prao.run.signals import Signal, check_label
from prao.run.views import Failure
from prao.store.store import Store

_ARGUMENTS = ("agent", "text", "data", "key", "subject", "urgency", "impact", "tenant", "callback_url")


def accept(
    store: Store,
    task_id: str,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    traceparent: Any,
    continuations: Sequence[str] = (),
) -> None:
    given = _by_name(args, kwargs)
    tenant, signal = None, Signal(source="celery")
    try:
        check_label(given.get("tenant"), "The tenant")
        tenant = given.get("tenant")
        parts = {name: given.get(name) for name in ("text", "data", "subject", "urgency", "impact")}
        signal = Signal.checked(source="celery", **parts)
        if unknown := next((name for name in given if name not in _ARGUMENTS), None):
            raise InvalidInput(
                f'prao.submit takes no "{_printable(unknown)}". {suggest(unknown, _ARGUMENTS)}'
            )
        if not isinstance(given.get("agent"), str):
            raise InvalidInput('prao.submit needs the name of an agent, as kwargs={"agent": …}.')
        definition, caller = store.registry.current(given["agent"]), traceparents.valid(traceparent)
        extras: dict[str, Any] = {name: given.get(name) for name in ("key", "callback_url")}
        job = checked_job(definition, signal, tenant, id=task_id, traceparent=caller, **extras)
        store.intake.submit(replace(job, continuations=continuations), keep_alias=True)
    except (InvalidInput, UnknownAgent, Conflict) as error:
        failure = Failure(
            reason="unknown_agent" if isinstance(error, UnknownAgent) else "invalid_input", message=str(error)
        )
        job = refused_job(task_id, _printable(given.get("agent", "")), signal, tenant, failure)
        url = given.get("callback_url")
        job = replace(job, callback_url=url if is_web_address(url) else None, continuations=continuations)
        store.intake.submit(job)


def _by_name(args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    if len(args) != 1 or "agent" not in kwargs:
        return dict(zip(_ARGUMENTS, args, strict=False)) | kwargs
    # In a chain, Celery puts the result of the task before in front of the arguments.
    (result,) = args
    if isinstance(result, str):
        return {"text": result} | kwargs
    return {"data": result if isinstance(result, dict | None) else {"result": result}} | kwargs


def _printable(value: Any) -> str:
    return shortened(encodable(str(value)), 64)
