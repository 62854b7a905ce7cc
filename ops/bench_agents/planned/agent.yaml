name: planned
description: One call of a model.
memory: false
