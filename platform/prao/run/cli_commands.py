"""The `prao` commands that a person is told to run."""

import shlex

from prao.base.values import as_text
from prao.run.escalations import Escalation

MOST_CHOICES = 8
"""With more than these, a command for each would be too many."""
_ACTION_FORMS = {
    "reject": ("--note", "WHY"),
    "retry": ("--note", "GUIDANCE"),
    "finish": ("--value", "OUTPUT"),
    "answer": ("--value", "ANSWER"),
}


def cli_command(tenant: str | None, *words: str) -> str:
    """Return `prao` followed by `words`, quoted for a shell, and with `--tenant` if `tenant` is given."""
    return shlex.join(["prao", *words, *([f"--tenant={tenant}"] if tenant else [])])


def ways_to_resolve(escalation: Escalation, tenant: str | None) -> list[str]:
    ways: list[tuple[str, ...]] = []
    for action in escalation.actions:
        if action == "answer" and 0 < len(choices := escalation.choices or []) <= MOST_CHOICES:
            ways += [(action, f"--value={as_text(choice)}") for choice in choices]
        elif escalation.parked_runs:  # no planner would read a note
            ways.append((action,))
        else:
            ways.append((action, *_ACTION_FORMS.get(action, ())))
        if action == "approve" and escalation.call and escalation.call.args:
            ways.append((action, "--args", '{"NAME": NEW_VALUE}'))
    return [cli_command(tenant, "resolve", escalation.id, *words) for words in ways]
