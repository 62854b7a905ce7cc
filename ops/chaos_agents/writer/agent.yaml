name: writer
description: "Three irreversible writes: one with a key, one that can be looked up, and one with neither."
memory: false
settings: {log: {env: CHAOS_LOG}}
tools:
  - {name: keyed, needs_approval: false}
  - {name: checkable, needs_approval: false}
  - {name: blind, needs_approval: false}
playbook:
  on_divergence: fail
  steps:
    - {tool: keyed, args: {job: "${signal.data.job}"}}
    - {tool: checkable, args: {job: "${signal.data.job}"}}
    - {tool: blind, args: {job: "${signal.data.job}"}}
