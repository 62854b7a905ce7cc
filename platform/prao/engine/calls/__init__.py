"""Making the calls that are not writes: reads, waits, questions and delegation."""
