// Takes $scopes (prefixes) and $most. Counts their rows, up to that many.
UNWIND $scopes AS prefix
MATCH ()-[fact:FACT]->() USING INDEX fact:FACT(scope) WHERE fact.scope STARTS WITH prefix
WITH fact LIMIT $most
RETURN count(fact) AS count
