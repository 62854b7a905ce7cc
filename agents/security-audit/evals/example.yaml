description: The example's rulings settle five candidates, and two are reported as unruled.
input: {example: bookshop}
expect:
  status: succeeded
  output: {files: 4, opened: 4, counts: {findings: 3, accepted: 2, unruled: 2}}
  escalations: []
  files: {audit.md: {contains: ["## Not ruled on yet", "orders.py:7"]}}
