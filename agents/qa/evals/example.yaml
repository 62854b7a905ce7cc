description: In a real browser, the example's two bugs are found, and each is remembered for its own folder.
settings: {attempts: 1, step_timeout: 60s}
input: {example: a-shop}
expect:
  status: succeeded
  output:
    verdict: failed
    bugs:
      - {check: sign in, problem: {contains: Redirect loop}, evidence: {contains: 1-sign-in-page.png}}
      - {check: price list, problem: {contains: "body[1].cents"}}
    passed: [front page]
    learned: ["sign in, for changes to auth/*", "price list, for changes to catalog/*"]
  files: {report.md: {contains: "![1-sign-in-page.png]"}}
  escalations: []
