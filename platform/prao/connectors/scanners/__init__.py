"""Static analysis, which reads code and never runs it: ruff, and any scanner's SARIF."""
