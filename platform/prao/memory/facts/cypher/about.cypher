// Takes $entities (prefixes), $horizon and $limit. Gives the entities' own rows, then those that point at them.
UNWIND $entities AS prefix
MATCH (entity:PraoEntity)-[fact:FACT]-() USING INDEX entity:PraoEntity(key)
WHERE entity.key STARTS WITH prefix
WITH fact, max(startNode(fact) = entity) AS own
// SKIP keeps the filter after the sort, where LIMIT stops it early.
ORDER BY own DESC, fact.position DESC SKIP 0
WITH fact WHERE <holds>
RETURN fact {.*, vector: null} AS row LIMIT $limit
