name: empty
description: The least job, of two steps, for measuring a long backlog.
memory: false
playbook: {steps: []}
