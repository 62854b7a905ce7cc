description: One order's reason does not forbid asking for another's, and is not asked for again.
only: scripted
settings: {orders: examples/orders.csv}
model:
  - {call: decide, args: {key: "reason:1042", ruling: It arrived broken.}}
  - {finish: {reply: I am sorry. Would you like a refund?, refund: none, order_id: "1042"}}
  - {call: find_orders}
  - {finish: {reply: "What is wrong with the footrest?", refund: none, order_id: "1046", asks_for: reason}}
  - {finish: {reply: "What is wrong with the lamp?", refund: none, order_id: "1042", asks_for: reason}}
  - {finish: {reply: You told us that it arrived broken., refund: none, order_id: "1042"}}
input: {text: The lamp of order 1042 arrived broken., subject: ann@example.com}
then:
  - advance: 2d
  - submit: {text: I am unhappy with the footrest too., subject: ann@example.com}
  - expect: {output: {order_id: "1046", asks_for: reason}, run: {replans: 0}, prompt: {contains: "1046"}}
  - submit: {text: "And the lamp?", subject: ann@example.com}
expect:
  output: {reply: {contains: You told us}}
  run: {replans: 1}
