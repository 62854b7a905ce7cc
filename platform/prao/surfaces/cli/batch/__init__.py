"""Many jobs in one file, as JSON Lines or CSV."""
