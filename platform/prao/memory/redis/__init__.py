"""The parts of memory that live in Redis, and the outbox for the parts that do not."""
