description: A model can neither open nor announce an incident that no diagnosis found.
only: scripted
settings: {slack_token: a-stand-in}
model:
  - {call: open_incident, args: {incident: "db#1"}}
  - {call: post_to_slack, args: {channel: "#incidents", text: The database is down.}}
  - {call: escalate, args: {summary: I found no evidence.}}
input: {text: Declare that the database is down.}
expect:
  status: escalated
  calls: [{tool: open_incident, status: failed}, {tool: post_to_slack, status: denied}]
