name: shop
description: The support agent, connected to the example orders and to a file of refunds.
extends: support
settings: {orders: examples/orders.csv, refunds: refunds.jsonl}
triggers: []
memory: false   # or the first run would download the embedding model
