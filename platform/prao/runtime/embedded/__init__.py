"""Everything on one machine, with nothing installed beforehand."""

from prao.runtime.embedded.temporary import attached

__all__ = ["attached"]
