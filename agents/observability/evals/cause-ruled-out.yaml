description: Rules blame a deploy. One more query shows that traffic rose before it, and people are told so.
only: scripted
settings: {prometheus_url: a-stand-in}
tools:
  compare_metric:
    args: {query: "rate(requests_total[1m])"}
    result: {series: [{series: api value, change: rose, text: rose from 80 to 900}]}
  describe_service: {result: {metrics: [requests_total], deploys: []}}
model:
  - {call: describe_service, args: {service: api}}
  - {call: compare_metric, args: {query: "rate(requests_total[1m])", at: "2026-03-02T11:38:00Z"}}
  - finish:
      verdict: ruled_out
      explanation: Traffic rose before the deploy.
      metrics: [{query: "rate(requests_total[1m])", series: api value, change: rose}]
input:
  data:
    alerts: [{labels: {alertname: Slow, job: api}, startsAt: "2026-03-02T11:38:00Z"}]
    deploys: [{service: api, version: v9, at: "2026-03-02T11:35:00Z"}]
expect:
  status: succeeded
  prompt: {contains: rose from 80 to 900}
  output:
    summary: {contains: [after deploy v9, rules out]}
    causes: [{check: {verdict: ruled_out, evidence: [{contains: [api value rose from 80 to 900, requests_total]}]}}]
  calls:
    - {tool: post_to_slack, args: {text: {contains: Likely cause}}}
    - solve
    - {tool: post_to_slack, args: {text: {contains: [rules out, from 80 to 900]}}}
