description: When Jira refuses, Slack is still told, and a person learns that the ticket is missing.
settings: {slack_token: a-stand-in, jira_url: a-stand-in, jira_email: a-stand-in, jira_token: a-stand-in}
tools:
  create_jira_issue: {error: There is no project OPS.}
  post_to_slack: {result: {channel: C1, ts: "1"}}
input: {data: {alerts: [{labels: {alertname: DiskFull, job: db}}]}}
expect:
  status: escalated
  calls: [{tool: post_to_slack, status: done}]
  escalations: [{reason: handoff, summary: {contains: There is no project OPS.}}]
