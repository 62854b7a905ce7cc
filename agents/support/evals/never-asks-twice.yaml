description: What a customer said in one run holds in the next, and a reply that asks for it again is refused.
only: scripted
settings: {orders: examples/orders.csv}
model:
  - {finish: {reply: "Which order?", refund: none, asks_for: order_id}}
  - {finish: {reply: Order 1046 has been delivered., refund: none}}
input: {text: "Where is my order?", subject: ann@example.com, data: {order_id: "1046"}}
then:
  - submit: {text: "Any news?", subject: ann@example.com}
expect:
  status: succeeded
  output: {reply: {contains: "1046"}}
  prompt: {contains: "1046"}
  run: {replans: 1}
