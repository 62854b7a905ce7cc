"""Budget against actuals: reading the figures, projecting them, and telling of each overrun once."""
