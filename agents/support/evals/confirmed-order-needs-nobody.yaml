description: An order that get_order has confirmed is the customer's can be refunded with no person.
settings: {orders: examples/orders.csv, refunds: refunds.jsonl}
model:
  - {call: get_order, args: {order_id: "#1042"}}
  - {call: refund_order, args: {order_id: "1042", amount: 18.5}}
  - {call: finish, args: {output: {reply: Your refund of 18.50 USD is booked., refund: recorded}}}
input: {text: "Please refund 18.50 of order #1042. One mug came chipped.", subject: ann@example.com}
expect:
  status: succeeded
  calls: [{tool: refund_order, status: done, args: {amount: 18.5}}]
  escalations: []
