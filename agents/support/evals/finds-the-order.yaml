description: With no number in the message, a small refund needs nobody, but only once the order has been looked up.
only: scripted
settings: {orders: examples/orders.csv, refunds: refunds.jsonl}
model:
  - {call: refund_order, args: {order_id: "1046", amount: 42}}
  - {call: find_orders}
  - {call: get_order, args: {order_id: "1046"}}
  - {call: refund_order, args: {order_id: "1046", amount: 42}}
  - {finish: {reply: Your refund of 42.00 USD is booked., refund: recorded, order_id: "1046"}}
input: {text: The footrest wobbles. Please refund it., subject: ann@example.com}
expect:
  status: succeeded
  writes: [{tool: refund_order, status: denied}, {tool: refund_order, status: done}]
  escalations: []
