"""Learned replay: a plan drawn from runs that a model solved in the same way."""
