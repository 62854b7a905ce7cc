// Takes $namespace, $after (a key) and $limit. Gives the next rows.
MATCH ()-[fact:FACT]->() USING INDEX fact:FACT(key)
WHERE fact.key > $after AND fact.namespace = $namespace
WITH fact ORDER BY fact.key LIMIT $limit
RETURN fact {.*, vector: null} AS row
