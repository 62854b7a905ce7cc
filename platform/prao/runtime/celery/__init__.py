"""prao on Celery: its tasks, its worker and Flower, beside the user's own app."""
