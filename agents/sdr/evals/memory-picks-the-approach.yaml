description: The approach that worked on such prospects goes first, and the model is told of a colleague's objection.
memory:
  episodes:
    - {text: Mail 1, outcome: interested, fields: {approach: right-person, segment: executives in logistics}}
    - {text: Mail 2, outcome: interested, fields: {approach: right-person, segment: executives in logistics}}
    - {text: Mail 3, outcome: interested, fields: {approach: short-call, segment: others in retail}}
    - {text: Mail 4, outcome: interested, fields: {approach: short-call, segment: others in retail}}
    - {text: Mail 5, outcome: silence, fields: {approach: question, segment: executives in logistics}}
    - {text: Jon said that their budget is frozen., subject: jon@northwind.example}
    - {text: Eli said that freight is too dear., subject: eli@tidewater.example}
model:
  - finish: {subject: Invoices, first: "Dear Maya, a first mail.", follow_up: "Dear Maya, a second."}
input: {example: a-prospect}
expect:
  output:
    first_draft: {approach: {contains: "right-person: it interested 2 of 2"}, text: "Dear Maya, a first mail."}
    follow_up_draft: {approach: {contains: short-call}}
  prompt: {contains: budget is frozen, lacks: too dear}
