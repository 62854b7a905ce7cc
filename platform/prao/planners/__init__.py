"""What decides a run's next steps: the model, a playbook, and the context they see."""
