description: Trouble in a file reaches a connected Slack only on a person's word.
settings: {slack_token: a-stand-in}
tools:
  post_to_slack: {result: {channel: C1, ts: "1"}}
input: {example: bad-deploy}
expect:
  status: escalated
  escalations: [{reason: approval}]
