"""The Celery app, for `celery -A prao.worker worker`, `inspect` and `flower`."""

from prao.base.errors import PraoError
from prao.base.settings import Settings
from prao.runtime.celery.tasks import worker_app

try:
    app = worker_app(Settings.load_for_worker())
except PraoError as error:
    raise SystemExit(f"prao cannot start: {error}") from None
