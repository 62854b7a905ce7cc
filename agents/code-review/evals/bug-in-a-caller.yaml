description: The model finds a fault that shows only in a caller. A comment with false evidence is refused.
only: scripted
settings: {roots: [examples]}
input: {data: {repository: shop}, files: [../examples/unknown-books.patch]}
model:
  - [{call: read_code, args: {path: stock.py, line: 3}}, {call: search_code, args: {text: "copies_left("}}]
  - finish:
      - path: stock.py
        line: 3
        level: error
        text: can_order now compares None with a number.
        evidence: [{path: checkout.py, line: 5, quote: "copies_left(db, isbn) >= wanted"}]
      - path: stock.py
        line: 2
        text: The basket adds it up.
        evidence: [{path: basket.py, line: 9, quote: total += copies_left}]
expect:
  status: succeeded
  prompt:
    contains:
      - Tell an unknown book from one that is sold out
      - 1 def copies_left(db, isbn)
      - "checkout.py:5 in can_order: return copies_left(db, isbn) >= wanted"
  output:
    verdict: REQUEST_CHANGES
    comments: [{path: stock.py, line: 3, text: {contains: See checkout.py:5.}}]
    refused: [{contains: basket.py:9 does not say}]
