description: A long meeting goes in parts, and rules read a part that the model fails on.
only: scripted
settings: {part_size: 1000}
input: {example: first-week}
model:
  - finish:
      summary: The launch moves.
      decisions: []
      action_items:
        - {task: Write the announcement, owner: Inés, quote: can you write the launch announcement for customers}
  - {call: escalate, args: {summary: I would rather not.}}
expect:
  status: succeeded
  output:
    summary: The launch moves.
    action_items: [{task: Write the announcement}, {owner: Tom Okafor}]
    notes: [{contains: part 2}]
