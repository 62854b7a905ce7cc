"""The facts around an entity, laid out as a tree that grows to the right."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from prao.base.values import as_text
from prao.memory.facts.names import name_key
from prao.memory.records.facts import Fact

_BOX, _EDGE, _ROW = 176, 190, 46


@dataclass
class Node:
    name: str
    depth: int = 0
    fact: Fact | None = None
    """What joins it to its parent."""
    inward: bool = False
    """The fact is about this node, and has the parent as its value."""
    children: list["Node"] = field(default_factory=list)
    y: float = 0

    @property
    def x(self) -> int:
        return 2 + self.depth * (_BOX + _EDGE)


@dataclass(frozen=True)
class Graph:
    nodes: list[Node]
    width: int
    height: int
    box: int = _BOX


def graph_around(entity: str, facts: Sequence[Fact]) -> Graph:
    """Each fact is one edge, so a name that is reached in two ways is drawn twice."""
    nodes, left = [Node(entity)], list(facts)
    for node in nodes:  # which grows meanwhile: the nearest come first
        key = name_key(node.name)
        for fact in list(left):
            outward = name_key(fact.entity) == key
            if outward or (isinstance(fact.value, str) and name_key(fact.value) == key):
                left.remove(fact)
                other = as_text(fact.value) if outward else fact.entity
                node.children.append(Node(other, node.depth + 1, fact, inward=not outward))
        nodes += node.children
    rows = _place(nodes[0], 0)
    return Graph(nodes, max(node.x for node in nodes) + _BOX + 2, rows * _ROW)


def _place(node: Node, row: int) -> int:
    """Gives each leaf a row, and each parent the middle of its children. Returns the next free row."""
    if not node.children:
        node.y = (row + 0.5) * _ROW
        return row + 1
    for child in node.children:
        row = _place(child, row)
    node.y = (node.children[0].y + node.children[-1].y) / 2
    return row
