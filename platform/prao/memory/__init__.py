"""What agents remember, and the stores that hold it."""
