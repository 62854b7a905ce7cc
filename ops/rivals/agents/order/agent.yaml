name: order
description: The plain agent's seven steps, with the rivals' state and writes.
memory: false
tools:
  - {name: charge, needs_approval: false}
  - {name: notify, needs_approval: false}
playbook:
  steps:
    - {id: charge, tool: charge, args: {job: "${signal.data}"}}
    - {id: notify, tool: notify, args: {job: "${steps.charge.result}"}}
  output: {charged: "${steps.charge.ok}"}
