"""Running an existing Pydantic AI agent as a Python playbook."""
