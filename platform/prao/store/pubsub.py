"""Word of changes to runs, for asyncio. However many wait, they share one connection and hold no thread."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from prao.store.redis_urls import RedisUrl

log = logging.getLogger(__name__)

_PING_EVERY = 10
_PAUSE = 0.5


class Subscription:
    """Rings when there may be news, and so also once its channel is subscribed to, or is so again."""

    def __init__(self) -> None:
        self._rung = asyncio.Event()

    def ring(self) -> None:
        self._rung.set()

    async def wait(self, timeout: float) -> bool:
        """Returns whether it has rung since the last wait."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self._rung.wait()
        rung = self._rung.is_set()
        self._rung.clear()
        return rung


class ChangeFeed:
    """For use on one event loop."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._bells: dict[str, set[Subscription]] = {}
        self._wanted_others = Subscription()
        self._listener: asyncio.Task[None] | None = None
        self.closed = False

    @contextmanager
    def watching(self, channel: str) -> Iterator[Subscription]:
        """Read what you wait for inside this block, and again whenever the bell rings."""
        if not (self._listener or self.closed):
            self._listener = asyncio.create_task(self._listen())
        bell = Subscription()
        self._bells.setdefault(channel, set()).add(bell)
        self._wanted_others.ring()
        try:
            yield bell
        finally:
            self._bells[channel].remove(bell)
            if not self._bells[channel]:
                del self._bells[channel]
                self._wanted_others.ring()

    async def close(self) -> None:
        """Rings every bell, so that those who wait see `closed` and leave."""
        self.closed = True
        for channel in self._bells:
            self._ring(channel)
        if self._listener:
            self._listener.cancel()
            await asyncio.wait([self._listener], timeout=1)

    async def _listen(self) -> None:
        while not self.closed:
            try:
                client = RedisUrl.parse(self._url).async_client(socket_connect_timeout=3)
                async with client, client.pubsub() as subscription, asyncio.TaskGroup() as both:
                    await subscription.connect()
                    both.create_task(self._subscribe(subscription))
                    both.create_task(self._hear(subscription))
            except Exception as error:
                log.debug("Redis stopped telling of changes, and will be asked again: %r", error)
                await asyncio.sleep(_PAUSE)

    async def _subscribe(self, subscription: Any) -> None:
        subscribed: set[str] = set()
        while True:
            wanted = set(self._bells)
            if new := wanted - subscribed:
                await subscription.subscribe(*new)
            if old := subscribed - wanted:
                await subscription.unsubscribe(*old)
            subscribed = wanted
            if not await self._wanted_others.wait(_PING_EVERY):
                await subscription.ping()  # a connection that has died quietly fails when it is used

    async def _hear(self, subscription: Any) -> None:
        while True:
            message = await subscription.get_message(timeout=2 * _PING_EVERY)
            if message is None:
                raise TimeoutError("Not even a ping was answered.")
            if message["type"] in ("message", "subscribe"):
                self._ring(message["channel"].decode())

    def _ring(self, channel: str) -> None:
        for bell in self._bells.get(channel, ()):
            bell.ring()
