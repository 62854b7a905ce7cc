// Takes $scopes (prefixes), $horizon and $limit. Gives rows, the newest first.
UNWIND $scopes AS prefix
MATCH ()-[fact:FACT]->() USING INDEX fact:FACT(scope) WHERE fact.scope STARTS WITH prefix
WITH fact ORDER BY fact.position DESC SKIP 0
WITH fact WHERE <holds>
RETURN fact {.*, vector: null} AS row LIMIT $limit
