"""Ways in for people: thin layers over the client, with no rules of their own."""
