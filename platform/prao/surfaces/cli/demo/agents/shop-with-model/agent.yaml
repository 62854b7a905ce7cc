name: shop-with-model
description: With no playbook, the model plans every step.
extends: shop
playbook: null
