description: The order of an earlier ticket does not forbid asking which order a new one is about.
only: scripted
settings: {orders: examples/orders.csv}
model:
  - {call: decide, args: {key: order_id, ruling: unknown, overrule: true}}
  - {finish: {reply: "Which order do you mean?", refund: none, asks_for: order_id}}
input: {text: "Where is my order?", subject: ann@example.com, data: {order_id: "1046"}}
then:
  - submit: {text: A present that I ordered for a friend never came., subject: ann@example.com}
expect:
  output: {asks_for: order_id}
  run: {replans: 0}
