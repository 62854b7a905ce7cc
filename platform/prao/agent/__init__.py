"""What an agent is: its configuration, tools, rules and expressions, and how it is loaded."""
