"""A code review: what rules and a model say of a diff, as comments on its lines."""
