name: meeting-digest
description: Turns a transcript or recording into a summary, decisions and action items, and follows them up.

settings:
  timezone: UTC
  part_size: 80000            # characters that the model reads at a time; lower it for a small model
  slack_channel: "#meetings"  # null: post nothing
  slack_token: {env: SLACK_BOT_TOKEN}
  jira_project: TASKS         # null: file nothing
  review_tickets: true        # a person approves each ticket
  jira_url: null
  jira_email: null
  jira_token: {env: JIRA_API_TOKEN}
  calendar_url: null
  calendar_user: null
  calendar_password: {env: CALENDAR_PASSWORD}
  transcription_url: null     # such as https://api.openai.com/v1
  transcription_model: gpt-transcribe
  transcription_key: {env: TRANSCRIPTION_API_KEY}

input_schema:
  type: object
  properties:
    title: {type: string, maxLength: 200}
    date: {type: string, description: "The day of the meeting, as YYYY-MM-DD."}
    done: {type: array, items: {type: string}, description: The ids of earlier action items to close.}

tools:
  - read_transcript
  - search_transcript
  - recall_action_items
  - write_digest
  - track_action_item
  - name: post_to_slack
    needs_approval: args.channel != settings.slack_channel
  - name: create_jira_issue
    needs_approval: settings.review_tickets
  - add_calendar_entry

playbook:
  function: "playbook:handle"
  on_divergence: fail

# The decisions and action items are exactly those whose quotations code has found.
done_when: >-
  calls.exists(c, c.tool == 'write_digest' && c.ok
  && output.decisions == c.result.decisions && output.action_items == c.result.action_items)

limits: {model_calls: 100, tokens: 1000000, context: 100000, time: 1h}
triggers:
  - event: meeting.ended      # with the transcript as its text
