description: A verdict whose evidence does not hold when code looks it up is set aside, and is posted nowhere.
only: scripted
model:
  - finish:
      verdict: ruled_out
      explanation: It is the search service.
      metrics:
        - {query: payments, series: payments latency_ms, change: rose}
        - {query: search, series: search latency_ms, change: rose}
      deploys: [{service: search, version: v88}, {service: search, version: v89}]
input: {example: bad-deploy}
expect:
  status: succeeded
  output:
    causes:
      - check:
          verdict: unclear
          evidence: [{contains: "to 346, starting 2026-03-02 11:38"}, {contains: v88 was deployed}]
          refused: [{contains: [search latency_ms, no lasting change]}, {contains: v89}]
  never: [remember, {tool: post_to_slack, args: {text: {contains: A model's check}}}]
