"""Which run takes a step, when, and on which worker."""
