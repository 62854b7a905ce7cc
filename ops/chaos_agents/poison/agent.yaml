name: poison
description: Kills each worker that takes it.
memory: false
tools: [kill_the_worker]
playbook: {steps: [{tool: kill_the_worker}]}
