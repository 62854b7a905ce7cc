"""The four phases. Each takes a step's context, and says what comes next."""
