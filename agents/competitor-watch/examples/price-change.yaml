data: {competitor: Example Desk}
files: [pricing-monday.html, pricing-tuesday.html]
