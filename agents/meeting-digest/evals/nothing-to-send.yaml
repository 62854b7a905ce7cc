description: With no channel and no project, there is only the digest.
settings: {slack_channel: null, jira_project: null}
input: {text: "Ann: I will book the large room."}
expect:
  status: succeeded
  output: {action_items: [{owner: Ann}], slack: not posted}
  never: [post_to_slack, create_jira_issue, add_calendar_entry]
