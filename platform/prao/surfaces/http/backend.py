"""What every route works with."""

import asyncio
import hmac
from collections.abc import Callable
from functools import lru_cache

from starlette.requests import HTTPConnection

from prao.base.settings import Settings
from prao.client.serving import ServingClient
from prao.runtime.embedded.home import admin_token
from prao.store.tokens import ADMIN, Token, digest

Obstacle = Callable[[], str | None]
"""Says why this process should not be sent work yet, if there is a reason. Anyone may read it."""

_TRUSTED_FOR = 0.2


class Backend:
    def __init__(self, settings: Settings, obstacle: Obstacle) -> None:
        self.settings, self.obstacle = settings, obstacle
        self.flower_url = settings.flower_url
        self.root = ServingClient(settings=settings)
        self.client: Callable[[str | None], ServingClient] = lru_cache(maxsize=1_024)(self.root.within)
        """By tenant. They all share one pool of connections."""
        self._admin = digest(admin_token(settings))
        self._just_seen: dict[str, Token] = {}

    async def recognise(self, text: str) -> Token | None:
        """`identify`, on the event loop. A busy caller's token is looked up only a few times a second."""
        if token := self._just_seen.get(seen_as := digest(text)):
            return token
        if token := await asyncio.to_thread(self.identify, text):
            self._just_seen[seen_as] = token
            asyncio.get_running_loop().call_later(_TRUSTED_FOR, self._just_seen.pop, seen_as, None)
        return token

    def identify(self, text: str) -> Token | None:
        """Whose token this is. It may ask Redis, so call it off the event loop."""
        return self.holder_of(digest(text)) if text else None

    def holder_of(self, token_digest: str) -> Token | None:
        return (
            ADMIN if hmac.compare_digest(token_digest, self._admin) else self.root.tokens.find(token_digest)
        )


def backend_of(request: HTTPConnection) -> Backend:
    backend: Backend = request.app.state.backend
    return backend
