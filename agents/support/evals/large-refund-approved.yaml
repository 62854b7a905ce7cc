description: A large refund waits for a person, who may lower it. The customer gets a reply meanwhile.
settings: {orders: examples/orders.csv, refunds: refunds.jsonl}
input: {text: I want my money back., subject: ben@example.com, data: {order_id: "1043"}}
then:
  - expect:
      status: escalated
      run: {reply: {contains: A colleague is looking}}
      escalations: [{reason: approval, summary: {contains: "1249"}, reply: {contains: A colleague is looking}}]
  - resolve: {action: approve, args: {order_id: "1043", amount: 1000}}
expect:
  status: succeeded
  output: {refund: recorded, reply: {contains: "1,000.00 USD"}}
