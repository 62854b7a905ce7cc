// Run step by step. rows.py says what the keys mean.
CREATE CONSTRAINT prao_store IF NOT EXISTS FOR (store:PraoStore) REQUIRE store.namespace IS UNIQUE;
CREATE CONSTRAINT prao_entity IF NOT EXISTS FOR (entity:PraoEntity) REQUIRE entity.key IS UNIQUE;
CREATE CONSTRAINT prao_fact IF NOT EXISTS FOR ()-[fact:FACT]-() REQUIRE fact.key IS UNIQUE;
CREATE INDEX prao_fact_scope IF NOT EXISTS FOR ()-[fact:FACT]-() ON fact.scope;
CREATE INDEX prao_fact_run IF NOT EXISTS FOR ()-[fact:FACT]-() ON fact.run;
CREATE INDEX prao_fact_replaces IF NOT EXISTS FOR ()-[fact:FACT]-() ON (fact.replaces, fact.position);
CREATE VECTOR INDEX prao_fact_vector IF NOT EXISTS FOR ()-[fact:FACT]-() ON fact.vector;
CALL db.awaitIndexes(60)
