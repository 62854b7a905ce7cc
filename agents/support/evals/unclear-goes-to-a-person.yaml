description: With no model, a message that only mentions a refund is a question for the inbox.
settings: {orders: examples/orders.csv, refunds: refunds.jsonl}
input: {text: "I don't want a refund, where is it?", subject: ann@example.com, data: {order_id: "1042"}}
then:
  - expect: {status: escalated, escalations: [{reason: question}]}
  - resolve: {action: answer, value: status}
expect:
  status: succeeded
  output: {refund: none, reply: {contains: Order 1042 is delivered}}
  never: [refund_order]
