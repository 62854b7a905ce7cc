// Takes $facts, each {key, vector}.
UNWIND $facts AS given
MATCH ()-[fact:FACT {key: given.key}]->() USING INDEX fact:FACT(key)
CALL db.create.setRelationshipVectorProperty(fact, 'vector', given.vector)
