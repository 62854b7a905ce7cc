text: I want my money back.
subject: cho@example.com
data: {order_id: "1044"}
files: [orders.csv]
