description: An order outside the policy is not refunded, and the customer is told why.
input: {example: not-delivered}
expect:
  status: succeeded
  output: {refund: none, reply: {contains: it is shipped}}
  never: [refund_order]
