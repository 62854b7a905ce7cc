// Takes $runs and $scopes (whole keys). Deletes some of their facts, and the nodes left bare. Gives the count.
CALL () {
  MATCH ()-[fact:FACT]->() USING INDEX fact:FACT(run) WHERE fact.run IN $runs RETURN fact
  UNION
  MATCH ()-[fact:FACT]->() USING INDEX fact:FACT(scope) WHERE fact.scope IN $scopes RETURN fact
}
WITH fact, startNode(fact) AS head, endNode(fact) AS tail LIMIT 2000
DELETE fact
WITH count(*) AS count, collect(head) + collect(tail) AS ends
CALL (ends) {
  UNWIND ends AS entity
  WITH DISTINCT entity WHERE NOT EXISTS { (entity)--() }
  DELETE entity
}
RETURN count
