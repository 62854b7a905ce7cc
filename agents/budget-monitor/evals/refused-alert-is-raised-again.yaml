description: An alert that Slack refused is raised by the next run.
settings: {slack_token: xoxb-example}
tools:
  post_to_slack:
    - {times: 1, error: Invite the app to the channel with /invite.}
    - {result: {channel: C1, ts: "1"}}
input: {example: first-half}
then:
  - expect: {status: failed, run: {failure: {message: {contains: /invite}}}}
  - submit: {example: first-half}
expect:
  output: {slack: posted, alerts: [{contains: Travel}, {contains: Cloud hosting}]}
