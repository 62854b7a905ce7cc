// Takes $namespace and $model.
MATCH (store:PraoStore {namespace: $namespace}) SET store.model = $model
