"""What a worker does with one step of a run. Nothing here knows of Celery."""
