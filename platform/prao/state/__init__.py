"""All access to Redis. The scripts are in lua/."""
