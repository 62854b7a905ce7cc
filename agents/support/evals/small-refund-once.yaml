description: A small refund needs nobody, survives a crash, and is not made again when the customer asks again.
settings: {orders: examples/orders.csv, refunds: refunds.jsonl}
then:
  - crash_at: act.after_call
  - submit: {text: "Refund, please.", subject: ann@example.com, data: {order_id: 1042}}
  - advance: 1m
  - expect: {status: succeeded, output: {refund: recorded, reply: {contains: 24.90 USD}}, escalations: []}
  - submit: {text: "Refund, please.", subject: ann@example.com, data: {order_id: 1042}}
expect:
  output: {refund: none, reply: {contains: already been refunded}}
  never: [refund_order]
