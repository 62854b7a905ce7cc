// Takes $scopes (prefixes), $horizon, $vector and $limit. Compares every row in view, and gives the nearest first.
UNWIND $scopes AS prefix
MATCH ()-[fact:FACT]->() USING INDEX fact:FACT(scope) WHERE fact.scope STARTS WITH prefix
WITH fact ORDER BY vector.similarity.cosine(fact.vector, $vector) DESC SKIP 0
WITH fact WHERE <holds>
RETURN fact {.*, vector: null} AS row LIMIT $limit
