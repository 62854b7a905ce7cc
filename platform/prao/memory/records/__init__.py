"""What memory holds, and the writes and questions that reach it."""
