description: The model cannot choose an approach that memory shows to have failed.
only: scripted
memory:
  episodes:
    - {text: Mail 1, outcome: interested, fields: {approach: right-person, segment: executives in logistics}}
    - {text: Mail 2, outcome: interested, fields: {approach: right-person, segment: executives in logistics}}
    - {text: Mail 3, outcome: silence, fields: {approach: question, segment: executives in logistics}}
model:
  - finish: {approach: question, subject: Invoices, first: A question., follow_up: A call.}
  - finish: {approach: right-person, subject: Invoices, first: Who is it?, follow_up: A call.}
input: {example: a-prospect}
expect:
  prompt: {contains: "Choose two different approaches from: right-person, short-call."}
  output: {first_draft: {text: "Who is it?"}, follow_up_draft: {approach: {contains: short-call}}}
