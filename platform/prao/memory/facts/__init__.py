"""Semantic memory: dated facts about entities, in SQLite or Neo4j."""

from prao.memory.facts.facts import Facts, open_facts

__all__ = ["Facts", "open_facts"]
