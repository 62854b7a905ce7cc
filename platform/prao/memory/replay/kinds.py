"""When two signals are of one kind, so that one plan may serve both."""

import re

from prao.agent.definitions import Definition
from prao.agent.expressions import ExpressionError, condition_holds
from prao.agent.plans import Playbook
from prao.base.values import fingerprint, leaves
from prao.run.signals import Signal

_WORD = re.compile(r"[\w@+-]+(?:[.:/,][\w@+-]+)*")
_PARTICULAR = re.compile(r"[\d@]")


def kind_of(signal: Signal, definition: Definition) -> str:
    """The same type, data keys and wording, put to an agent with the same instructions and tools.

    Wording is compared word for word, bar particulars: "do not refund" is near "refund" by any other measure.
    """
    agent = definition.model_dump(mode="json", include={"tools": True, "agent": _WHAT_A_MODEL_IS_TOLD})
    return fingerprint(agent, signal.type, sorted(signal.data), _wording(signal))[:12]


_WHAT_A_MODEL_IS_TOLD = {"instructions", "settings", "output_schema"}


def _wording(signal: Signal) -> str:
    """The text, with a blank for each number, address, and word that the data or subject repeats."""
    given = {word for leaf in leaves([signal.subject, signal.data]) for word in _WORD.findall(leaf)}
    blanked = _WORD.sub(lambda w: "_" if w[0] in given or _PARTICULAR.search(w[0]) else w[0], signal.text)
    return " ".join(blanked.casefold().split())


def applies(plan: Playbook, signal: Signal) -> bool:
    try:
        return condition_holds(plan.when, {"signal": lambda _: signal.for_expressions()})
    except ExpressionError:
        return False
