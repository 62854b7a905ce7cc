// Takes $namespace. Gives its format and model, which are null before the first write.
OPTIONAL MATCH (store:PraoStore {namespace: $namespace})
RETURN store.format AS format, store.model AS model
