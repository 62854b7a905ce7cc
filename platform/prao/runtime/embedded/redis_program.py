"""Finds redis-server, or installs it once into the user's cache."""

from prao.base.errors import Unavailable
from prao.runtime.embedded.conda import conda_program


def redis_program() -> str:
    try:
        return conda_program("redis-server", "redis-server >=7.2", "redis")
    except Exception as error:
        raise Unavailable(
            f"redis-server is not on PATH, and installing it from conda-forge failed ({error}). "
            "Install Redis 7 or later, or set PRAO_REDIS_URL to a server that you have."
        ) from error
