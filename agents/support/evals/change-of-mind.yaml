description: A further message withdraws a refund that was waiting for approval.
settings: {orders: examples/orders.csv, refunds: refunds.jsonl}
input: {text: I want my money back., subject: ben@example.com, data: {order_id: "1043"}}
then:
  - submit: {text: "Never mind, I will keep it.", subject: ben@example.com}
expect:
  status: escalated
  escalations: {contains: {reason: question, status: open}, lacks: {reason: approval, status: open}}
  never: [{tool: refund_order, status: done}]
