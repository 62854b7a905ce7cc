"""What chooses a run's next calls: a playbook or a model."""
