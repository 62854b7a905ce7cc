"""The four phases. A run goes in and a Transition comes out; nothing here knows of Celery."""
