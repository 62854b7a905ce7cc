description: A request that the playbook cannot meet goes to the model, which replies as it hands over.
only: scripted
settings: {orders: examples/orders.csv}
model:
  - finish: other
  - {call: escalate, args: {summary: She wants the lamp in black., reply: A colleague will look at the exchange.}}
input: {text: "Can I swap it for a black one?", subject: ann@example.com, data: {order_id: "1042"}}
expect:
  status: escalated
  prompt: {contains: Desk lamp}
  run: {reply: A colleague will look at the exchange.}
