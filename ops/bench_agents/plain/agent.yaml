name: plain
description: Two writes, which with perceive and two reasons make seven steps.
memory: false
tools:
  - {name: charge, needs_approval: false}
  - {name: notify, needs_approval: false}
playbook:
  steps:
    - {id: charge, tool: charge, args: {order: "${signal.data.order}", cents: 100}}
    - {id: notify, tool: notify, args: {order: "${signal.data.order}"}}
  output: {charged: "${steps.charge.ok}"}
