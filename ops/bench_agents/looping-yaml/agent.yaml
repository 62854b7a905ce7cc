name: looping-yaml
extends: looping-python
playbook:
  steps: [{id: marked, for_each: signal.data.items, tool: mark, args: {item: "${item}"}}]
  output: ${steps.marked.result}
