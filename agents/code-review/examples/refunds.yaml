subject: bookshop
files: [refunds.patch]
