"""What `Facts` asks of a back end."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from prao.base.errors import NewerFormat, Unavailable
from prao.memory.facts.rows import Row, View

FORMAT = 1
Vectors = NDArray[np.float32]


class Store(Protocol):
    """Every method raises Unavailable if the store is down. Reads give only the rows that hold."""

    def model(self) -> str | None:
        """The name of the model that made the vectors, once there is one."""

    def set_model(self, model: str) -> None: ...

    def add(self, rows: Sequence[Row], vectors: Vectors, model: str) -> None:
        """Keep the rows whose keys are new: all of them, or none if the vectors are another model's."""

    def about(self, view: View, names: Sequence[str], limit: int) -> list[Row]:
        """The rows of these entities, then those that point at them; the newest first in each."""

    def newest(self, view: View, limit: int) -> list[Row]: ...

    def nearest(self, view: View, vector: Vectors, limit: int) -> list[Row]: ...

    def similarities(self, keys: Sequence[str], vector: Vectors) -> dict[str, float]:
        """The cosine between the vector and each of these rows."""

    def page(self, after: str, limit: int) -> list[Row]:
        """Rows in the order of their keys, whether they hold or not."""

    def set_vectors(self, keys: Sequence[str], vectors: Vectors) -> None: ...

    def delete(self, *, runs: Sequence[str] = (), scopes: Sequence[str] = ()) -> int: ...

    def close(self) -> None: ...


@cache
def statement(path: str) -> str:
    """The text of a query file, with the fragment that says which rows hold put in at `<holds>`."""
    language = path.rpartition(".")[2]
    folder = files("prao.memory.facts") / language
    holds = (folder / f"holds.{language}").read_text()
    return (folder / path).read_text().replace("<holds>", holds)


def require_format(found: int) -> None:
    if found > FORMAT:
        raise NewerFormat(f"The facts are in format {found}, and this prao reads {FORMAT}. Upgrade prao.")


def require_model(stored: str | None, configured: str) -> None:
    if stored not in (None, configured):
        raise Unavailable(
            f"The facts were embedded with {stored}, but the embedding model is now {configured}. "
            "Run `prao memory reembed`, or set PRAO_EMBEDDING_MODEL back."
        )
