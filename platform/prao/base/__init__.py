"""What all the rest stands on: errors, JSON values, durations, settings and secrets."""
