description: An answer cites the articles that were found, and no others.
only: scripted
memory:
  episodes:
    - {text: "We email you a prepaid label, so a return costs nothing.", fields: {source: help/returns.md}}
    - {text: Orders leave our warehouse within two working days., fields: {source: help/shipping.md}}
model:
  - {call: search_help, args: {question: "What does a return cost?"}}
  - {finish: {reply: Nothing., refund: none, sources: [help/prices.md]}}
  - {finish: {reply: Nothing., refund: none, sources: [help/returns.md]}}
input: {text: "Do I pay to send something back?", subject: ann@example.com}
expect:
  status: succeeded
  output: {sources: [help/returns.md]}
  holds: ["calls[0].result[0].source == 'help/returns.md'"]
