"""Reading a run, and committing what a step changed."""
