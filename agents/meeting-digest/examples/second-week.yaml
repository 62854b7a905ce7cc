subject: Checkout weekly
files: [checkout-2027-03-09.txt]
