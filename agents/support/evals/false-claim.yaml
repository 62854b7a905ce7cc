description: A reply cannot report a draft as sent.
only: scripted
settings: {orders: examples/orders.csv}
model:
  - {call: get_order, args: {order_id: "1042"}}
  - {call: refund_order, args: {order_id: "1042", amount: 24.9}}
  - {finish: {reply: The money is on its way., refund: sent}}
  - {finish: {reply: I have drafted your refund., refund: drafted}}
input: {text: Refund order 1042., subject: ann@example.com}
expect:
  status: succeeded
  output: {refund: drafted}
  run: {replans: 1}
