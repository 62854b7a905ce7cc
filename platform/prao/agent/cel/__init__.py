"""Evaluating CEL within bounds. The library holds the GIL, has no time limit, and knows no Decimal."""
