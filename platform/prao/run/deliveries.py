"""What other platforms send, as events.

A signature proves who delivered a payload, and not who wrote its titles, branch names or labels. So each
event is untrusted, and vouches only for values that the platform itself sets.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

from prao.base.values import fingerprint
from prao.run.jobs import new_id
from prao.run.signals import Event, Origin

Payload = dict[str, Any]

_LONGEST_SUBJECT = 512


class Delivery(NamedTuple):
    """An `event` that another platform sent. Make one with `Delivery.of`."""

    event: Event
    key: str
    """The same whenever this is delivered again."""

    @classmethod
    def of(
        cls,
        type: str,
        source: str,
        data: Payload,
        *,
        key: str,
        subject: str | None,
        text: str = "",
        vouched: Iterable[str | None] = (),
    ) -> Self:
        """Make an untrusted event.

        `type` is what triggers and waits match, and `source` names the platform. `data` and `text` are its
        content, and `subject` is who or what it is about. A second delivery with the same `key` is dropped.
        `vouched` lists the values that the platform itself set, which a write may then take as its target.
        """
        if subject and len(subject) > _LONGEST_SUBJECT:
            subject = f"{subject[:400]}…{fingerprint(subject)}"
        origin = Origin(untrusted=True, vouched=sorted(set(filter(None, vouched))))
        fields = {"type": type, "source": source, "text": text, "data": data, "subject": subject}
        return cls(Event.checked(id=new_id(), origin=origin, **fields), key)
