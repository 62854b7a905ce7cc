// Takes $namespace and $facts, each {row, vector}. Passes over those whose key is there already.
UNWIND $facts AS given
WITH given.row AS row, given.vector AS vector
WHERE NOT EXISTS { MATCH ()-[known:FACT {key: row.key}]->() USING INDEX known:FACT(key) }
MERGE (head:PraoEntity {key: row.head}) ON CREATE SET head.name = row.names[0]
MERGE (tail:PraoEntity {key: row.tail}) ON CREATE SET tail.name = row.names[1]
CREATE (head)-[fact:FACT]->(tail)
SET fact = row {.*, namespace: $namespace, head: null, tail: null, names: null}
WITH fact, vector
CALL db.create.setRelationshipVectorProperty(fact, 'vector', vector)
