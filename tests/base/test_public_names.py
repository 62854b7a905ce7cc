"""Names, flags, routes and keys may be added. None may go."""

import warnings

from tests.support.public_names import SNAPSHOT, public_names

REFRESH = "python -m tests.support.public_names"


def test_nothing_public_has_gone():
    promised, present = set(SNAPSHOT.read_text().splitlines()), public_names()
    if new := sorted(present - promised):
        warnings.warn(f"Not yet in the snapshot: {', '.join(new)}. Add them with `{REFRESH}`.", stacklevel=1)
    gone = sorted(promised - present)
    assert not gone, (
        f"Other people's programs may use {', '.join(gone)}. Bring each back or, to break them on purpose, "
        f"remove its line from {SNAPSHOT}. `{REFRESH}` adds what is new."
    )
