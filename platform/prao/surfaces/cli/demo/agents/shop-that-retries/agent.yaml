name: shop-that-retries
description: Tries its playbook again until the circuit breaker opens.
extends: shop
playbook: {on_divergence: retry}
