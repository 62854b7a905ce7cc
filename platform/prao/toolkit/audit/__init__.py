"""A security audit: a scanner finds candidates, they are ruled on, and code checks the report."""
