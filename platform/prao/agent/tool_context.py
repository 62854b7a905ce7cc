"""What a tool is told about the call that it serves."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prao.base.errors import InvalidInput, ToolError, suggest
from prao.base.files import check_file

if TYPE_CHECKING:
    from prao.memory.api.memory import Memory
    from prao.run.signals import Signal


@dataclass(frozen=True, kw_only=True)
class ToolContext:
    """What a tool is told about the call that it serves. A tool gets one by having an argument `ctx`.

    - `run_id`, `agent` and `tenant` say whose call it is, and `signal` is what started the run.
    - `deadline` is when the call times out.
    - `settings` are the agent's, with the secrets filled in. `memory` is the agent's memory.
    - `stored_files` and `attached` are for prao's own use. Call `read_file` and `attach` instead.
    """

    run_id: str
    agent: str
    tenant: str | None
    signal: "Signal"
    idempotency_key: str
    """The same each time that this one call is made. Pass it to the service."""
    deadline: datetime
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    """When the step began, by the fleet's clock, which a Harness can move."""
    settings: Mapping[str, Any] = field(repr=False)
    memory: "Memory"
    folders: Sequence[Path] = ()
    """The agent's folder, then those of the agents that it extends."""
    data_folder: Path = Path()
    """Where this tenant's own files may be kept, under PRAO_HOME. It may not exist yet."""
    approvers: Sequence[str] = ()
    """The names of the people who approved this call. Empty if it needed nobody."""
    call_id: str = ""
    """The call's id within its run, such as c3."""
    playbook_body: Callable[[dict[str, Any]], Any] | None = field(default=None, repr=False)
    """For prao's own use: the code of a tool that lives in the suspended playbook."""
    stored_files: Callable[[], Mapping[str, bytes]] = dict
    attached: dict[str, bytes] = field(default_factory=dict, repr=False)

    def read_file(self, name: str) -> bytes:
        """Return the file called `name` that came with the job, or that a tool has attached to the run."""
        stored = self.stored_files()
        content = self.attached.get(name, stored.get(name))
        if content is None:
            raise ToolError(f'This run has no file "{name}". {suggest(name, [*stored, *self.attached])}')
        return content

    def attach(self, name: str, data: bytes | str) -> None:
        """Keep `data` with the run as the file `name`. It is stored together with this call's result."""
        content = data.encode() if isinstance(data, str) else bytes(data)
        try:
            check_file(name, len(content))
        except InvalidInput as error:
            raise ValueError(str(error)) from None
        self.attached[name] = content

    def locate(self, path: str) -> Path:
        """Return where a `path` from the settings leads: into the agent's folder if it is there."""
        places = [folder / Path(path).expanduser() for folder in self.folders]
        return next((place for place in places if place.exists()), Path(path).expanduser())
