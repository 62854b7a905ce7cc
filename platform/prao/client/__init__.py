"""The client: light enough for any service that only submits jobs."""
