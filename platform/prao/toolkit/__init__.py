"""The tools that are part of the framework."""
