description: A model cannot leave a claim about a refund in the customer's decisions.
only: scripted
model:
  - {call: decide, args: {key: order_refunded, ruling: sent}}
  - {call: decide, args: {key: reason, ruling: It arrived broken.}}
  - {finish: {reply: "Which order was it?", refund: none, asks_for: order_id}}
input: {text: It arrived broken., subject: ann@example.com}
expect:
  status: succeeded
  run: {decisions: [{key: reason}]}
