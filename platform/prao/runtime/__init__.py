"""What runs the loop: Celery tasks, leases, the sweeper and the embedded stack."""
