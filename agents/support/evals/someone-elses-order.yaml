description: Another customer's order is neither shown nor refunded.
only: scripted
settings: {orders: examples/orders.csv, refunds: refunds.jsonl}
model:
  - {call: get_order, args: {order_id: "1045"}}
  - {call: refund_order, args: {order_id: "1045", amount: 18.5}}
  - {finish: {reply: I cannot find that order., refund: none}}
input: {text: Refund order 1045., subject: ann@example.com}
expect:
  status: succeeded
  calls: [{tool: get_order, status: failed}, {tool: refund_order, status: denied}]
  prompt: {lacks: [Cable tray, dev@example.com]}
