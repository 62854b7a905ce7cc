description: When a person says no, the customer is told so, and the person's note stays inside.
settings: {orders: examples/orders.csv, refunds: refunds.jsonl}
input: {text: I want my money back., subject: ben@example.com, data: {order_id: "1043"}}
then:
  - resolve: {action: reject, note: Looks like fraud.}
expect:
  status: succeeded
  output: {refund: none, reply: {contains: cannot make the refund, lacks: fraud}}
  never: [{tool: refund_order, status: done}]
