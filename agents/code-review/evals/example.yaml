description: With no model, rules comment on the example, and nothing is posted.
input: {example: refunds}
expect:
  status: succeeded
  output:
    verdict: REQUEST_CHANGES
    comments:
      - {path: shop/batch.py, line: 9, rule: F821}
      - {path: shop/refunds.py, line: 8, rule: S608}
      - {path: shop/batch.py, line: 4, rule: B006}
      - {line: 6, rule: signature, text: {contains: "`reason` is new and required"}}
      - {line: 7, side: LEFT, rule: removed-branch}
      - {line: 15, side: LEFT, text: {contains: refund_in_full}}
  never: [post_review, compare_tests]
  escalations: []
  files: {review.md: {contains: "shop/batch.py:9"}}
