# What shops and payment services call the columns of their exports. Case and punctuation make no difference.
columns:
  order_id: [order number, order no, order, order ref, order reference, order name, id, number, transaction id,
    invoice number, Bestellnummer, Auftragsnummer, numéro de commande, número de pedido, bestelnummer]
  other_id: [order number]
  status: [order status, financial status, payment status, transaction status, fulfillment status, fulfilment status,
    state, Bestellstatus, statut, estado]
  payment_status: [financial status, Zahlungsstatus]
  fulfillment_status: [fulfilment status, shipping status, delivery status]
  total: [order total, grand total, order total amount, total price, total amount, total paid, amount paid, amount,
    gross, gross amount, total cents, amount cents, cents, Gesamtbetrag, Gesamtsumme, Betrag, Brutto, montant, importe,
    totaal]
  refunded: [amount refunded, refunded amount, refund amount, total refunded, refunded total, refund total,
    order refund amount, refunded cents, amount refunded cents, erstattet, remboursé, reembolsado]
  remaining: []               # the total less its refunds
  currency: [currency code, order currency, order currency code, Währung, devise, moneda]
  email: [customer email, email address, customer email address, billing email, buyer email, contact email,
    payer email, E-Mail-Adresse, courriel, correo electrónico]
  customer_id: [user id, customer]
  delivered_at: [delivered on, delivery date, date delivered, Lieferdatum]
  date: [order date, created at, placed at, created, created date, date created, created on, purchase date, sale date,
    ordered at, date ordered, order placed, transaction date, payment date, paid at, paid on, date paid,
    Bestelldatum, Datum, date de commande, fecha]
  cancelled: [cancelled at, canceled at, canceled, cancellation date, date cancelled]
  disputed: [disputed amount, dispute date, chargeback, chargeback amount, charged back]
  items: [item, product, lineitem name, item name, product name, item title, description]
  payment_id: [payment intent, payment intent id, charge id, charge]
  kind: [transaction type, event type, record type, type]     # where a refund has a row of its own,
  refund_of: [original transaction id, parent transaction id]  # and that row has an id of its own

prefixes: [order, orders]

never:
  order_id: [customer, user, buyer, product, item, items, line, lineitem, phone, tracking, card, vat, tax, date, status,
    total, amount, notes, type, currency]
  status: [address, billing, ship, item, lineitem, dispute, risk]
  total: [tax total, total tax, tax amount, ex tax, excl, vat, shipping, discount, discounts, fee, fees, net, refund,
    refunded, refunds, weight, quantity, qty, items, item, line, lineitem, due, outstanding, tip]

# Statuses that a policy's `paid` and `delivered` also cover. Shipped is not yet delivered.
statuses:
  paid: [succeeded, successful, success, captured, settled, complete, completed, fully paid, partially refunded,
    partial refund, paidout, paid out, payment accepted, payment received, bezahlt, abgeschlossen, payé, payée, pagado, betaald]
  delivered: [geliefert, zugestellt, livré, livrée, entregado]

# In `kind`, these mean that money went back.
refund_kinds: refund(?!able)|reversal|chargeback|rückzahlung|erstattung|rembours|reembols

# An ignored column whose header holds one of these could be the date, or what has been refunded.
could_be:
  date: date|time|created|placed|datum|fecha|\bat$|_at$
  refunded: refund|return|credited|credit (note|memo)|revers|chargeback|erstatt|gutschrift|rembours|reembols|rimbors|terugbet

exports:
  - name: Shopify orders
    recognised_by: [Name, Financial Status, Total]
    columns: {order_id: [Name], other_id: [Id], status: [Financial Status], payment_id: [], kind: []}
  - name: Squarespace orders
    recognised_by: [Order ID, Financial Status, Lineitem name]
    columns: {status: [Financial Status], payment_id: []}
  - name: WooCommerce orders (Advanced Order Export)
    recognised_by: [Order Number, Order Status, Order Total Amount]
    columns: {total: [Order Total Amount], email: [Email (Billing)]}
  - name: BigCommerce orders
    recognised_by: [Order ID, Order Status, Order Total (inc tax)]
    columns: {total: [Order Total (inc tax)], items: [Product Details]}
  - name: Adobe Commerce (Magento) orders
    recognised_by: [ID, Purchase Date, Grand Total (Purchased)]
    columns: {total: [Grand Total (Purchased)]}
  - name: Etsy sold orders
    recognised_by: [Sale Date, Order ID, Order Total, Order Net]
    columns: {remaining: [Adjusted Order Total], customer_id: [Buyer User ID]}
    day_first: false
  - name: eBay orders
    recognised_by: [Sales Record Number, Order Number, Paid On Date]
    columns: {order_id: [Order Number], status: [Paid On Date], total: [Total Price]}
  - name: Razorpay payments
    recognised_by: [id, order_id, amount_refunded, refund_status]
    columns: {order_id: [id], other_id: [order_id], payment_id: []}
  - name: Stripe API objects
    recognised_by: [id, object, amount, currency]
    in_minor_units: true
    columns: {order_id: [id], other_id: [payment_intent], payment_id: [id], email: [billing_details.email, receipt_email]}
  - name: Stripe payments
    recognised_by: [id, Amount, Amount Refunded, Captured]
    columns: {order_id: [id], other_id: [PaymentIntent ID], payment_id: [id]}
  - name: PayPal activity
    recognised_by: [Transaction ID, Gross, From Email Address]
    columns:
      order_id: [Transaction ID]
      other_id: [Invoice Number, Invoice ID]
      total: [Gross]
      email: [From Email Address]
      kind: [Type, Description]
      refund_of: [Reference Txn ID]
  - name: Square transactions
    recognised_by: [Transaction ID, Total Collected]
    columns: {order_id: [Transaction ID], other_id: [Payment ID], total: [Total Collected], payment_id: []}
