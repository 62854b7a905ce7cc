// Takes $namespace and $format. Holds the namespace until the transaction ends, and gives its format and model.
MERGE (store:PraoStore {namespace: $namespace})
ON CREATE SET store.format = $format, store.writes = 0
SET store.writes = store.writes + 1
RETURN store.format AS format, store.model AS model
