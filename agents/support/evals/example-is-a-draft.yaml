description: With nothing connected, the refund is a draft and the reply says so.
input: {example: a-refund}
expect:
  status: succeeded
  output: {refund: drafted, reply: {contains: no money has been sent}}
  calls: [{tool: refund_order, status: drafted, args: {order_id: "1042", amount: 24.9}}]
  escalations: []
