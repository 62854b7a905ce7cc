// Takes $scopes (prefixes), $horizon, $vector, $candidates and $limit. Gives the candidates in view, nearest first.
CALL db.index.vector.queryRelationships('prao_fact_vector', $candidates, $vector) YIELD relationship AS fact
WITH fact WHERE any(prefix IN $scopes WHERE fact.scope STARTS WITH prefix) AND <holds>
RETURN fact {.*, vector: null} AS row LIMIT $limit
