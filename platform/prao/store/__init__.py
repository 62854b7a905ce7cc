"""All of a run's state in Redis. The scripts are in lua/."""
