// Takes $keys and $vector. Gives each key with its cosine, which Neo4j maps onto 0 to 1.
UNWIND $keys AS key
MATCH ()-[fact:FACT {key: key}]->() USING INDEX fact:FACT(key)
WITH key, 2 * vector.similarity.cosine(fact.vector, $vector) - 1 AS cosine WHERE cosine IS NOT NULL
RETURN key, cosine
