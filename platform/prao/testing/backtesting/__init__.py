"""Replaying past runs on a changed agent. docs/backtesting.md describes it."""
