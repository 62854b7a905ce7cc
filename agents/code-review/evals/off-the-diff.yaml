description: A model's comment stands only on a line that is in the diff.
only: scripted
model:
  - finish:
      - {path: shop/batch.py, line: 7, text: This refunds what was already refunded., level: error}
      - {path: shop/batch.py, line: 70, text: Past the end.}
      - {path: shop/other.py, line: 1, text: Not in the change.}
      - {path: shop/batch.py, line: 1, side: LEFT, text: Nothing was removed here.}
input: {example: refunds}
expect:
  status: succeeded
  prompt: {contains: ["FILE shop/money.py (renamed from shop/helpers.py)", "+4 def refund_all"]}
  output:
    comments: {contains: [{line: 7, rule: model, level: error}], lacks: [{line: 70}, {path: shop/other.py}, {line: 1}]}
  holds: [size(output.refused) == 3]
