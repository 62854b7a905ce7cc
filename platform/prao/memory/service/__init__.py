"""Memory in a worker: its stores, what it adds to prompts, and what it learns from runs."""
