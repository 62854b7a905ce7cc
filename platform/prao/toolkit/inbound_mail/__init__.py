"""Mail that comes in: reading it, sorting it by rule, and keeping what it teaches."""
