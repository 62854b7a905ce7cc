name: sleeper
description: Waits for a reply.
memory: false
playbook:
  steps:
    - id: reply
      tool: wait
      args: {event: replied, subject: "${signal.subject}", timeout: "${signal.data.timeout}"}
