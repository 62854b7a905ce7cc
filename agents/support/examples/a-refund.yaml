text: Hello, could I get a refund for order 1042? Thanks.
subject: ann@example.com
data: {order_id: "1042"}
files: [orders.csv]
