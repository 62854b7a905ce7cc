import os

SECRET_KEY = "only-for-this-example"
INSTALLED_APPS = ["books"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "books.sqlite3"}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# The app and prao share one Redis.
CELERY_BROKER_URL = os.environ["PRAO_REDIS_URL"]
