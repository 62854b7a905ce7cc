description: A search that finds no help article is an answer, and costs no replan.
input: {text: "Do you deliver on Saturdays?", subject: ann@example.com}
model:
  - {call: search_help, args: {question: "Saturday delivery"}}
  - {call: escalate, args: {summary: No article says whether we deliver on Saturdays., reply: A colleague will write.}}
expect:
  status: escalated
  run: {replans: 0, reply: A colleague will write.}
