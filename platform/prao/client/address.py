"""Where Redis is."""

import json

from prao.base.errors import Unavailable
from prao.base.settings import Settings
from prao.store.connection import check_format


def find_redis(settings: Settings) -> str:
    if settings.redis_url:
        return settings.redis_url
    try:
        address = json.loads(settings.address_file.read_text())
    except (OSError, ValueError):
        raise Unavailable(
            f"No prao stack is running in {settings.home}. Start one with `prao up`, or set PRAO_REDIS_URL."
        ) from None
    check_format(address["format"], "The running stack")
    return str(address["redis_url"])
