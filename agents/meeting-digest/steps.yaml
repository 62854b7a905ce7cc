# The playbook of release 0.1, for agents that extend this one and read its step ids. See docs/agents.md.
settings: {part_size: 12000}

playbook:
  on_divergence: fail
  steps:
    - {id: meeting, tool: read_transcript, args: {part_size: "${settings.part_size}"}}
    - id: items
      tool: recall_action_items
      args: {meeting: "${steps.meeting.result.id}", held_on: "${steps.meeting.result.date}"}
      on_error: continue

    - id: notes
      tool: judge
      when: has_model
      for_each: steps.meeting.result.parts
      on_error: continue      # rules read a part whose notes are unusable
      args:
        question: Take notes on this part of the meeting.
        input:
          held_on: ${steps.meeting.result.weekday}, ${steps.meeting.result.date}
          open_items: >-
            ${!steps.items.ok ? [] : steps.items.result.open.filter(i, i.status == 'open')
            .map(i, {'id': i.id, 'task': i.task, 'owner': i.owner})}
          transcript: ${item}
        schema:
          type: object
          required: [summary, decisions, action_items]
          properties:
            summary: {type: string, description: Two to four sentences.}
            decisions:
              type: array
              items:
                type: object
                required: [quote, decision]
                properties: {quote: {type: string}, decision: {type: string}}
            action_items:
              type: array
              items:
                type: object
                required: [quote, task]
                properties:
                  quote: {type: string}
                  task: {type: string}
                  owner: {type: [string, "null"]}
                  due: {type: [string, "null"], description: YYYY-MM-DD}
            finished:
              description: The open items that someone says are done.
              type: array
              items:
                type: object
                required: [quote, id]
                properties: {quote: {type: string}, id: {type: string}}
    - id: summary
      tool: judge
      when: has_model && size(steps.notes.result.filter(n, n != null)) > 1
      on_error: continue
      args:
        question: These sum up the parts of one meeting, in order. Sum up the whole in one paragraph.
        input: ${steps.notes.result.filter(n, n != null).map(n, n.summary)}
        final: true

    - id: digest
      tool: write_digest
      args:
        notes: "${steps.notes.skipped ? null : steps.notes.result}"
        summary: "${steps.summary.ok ? steps.summary.result : null}"
        earlier: "${steps.items.ok ? steps.items.result.open : []}"
        known: "${steps.items.ok ? steps.items.result.known : []}"
        caveats: "${steps.meeting.result.caveats + (steps.items.ok ? [] : [steps.items.error])}"
    - id: post
      tool: post_to_slack
      when: has(settings.slack_channel)
      args: {channel: "${settings.slack_channel}", text: "${steps.digest.result.message}"}
      on_denied: continue

    - for_each: steps.digest.result.to_track
      when: item.status == 'open'
      steps:
        - id: ticket
          tool: create_jira_issue
          when: has(settings.jira_project) && item.ticket == null
          args:
            project: ${settings.jira_project}
            summary: ${item.task}
            due: ${item.due}
            description: |-
              Owner: ${item.owner == null ? 'not named' : item.owner}
              From ${steps.digest.result.meeting}: "${item.quote}"
          on_denied: continue
        # An item whose ticket a person has rejected is no item: it gets no reminder and no follow-up.
        - id: reminder
          tool: add_calendar_entry
          when: steps.ticket.error == null && item.due != null && !item.in_calendar
          args:
            title: "Due: ${item.task}"
            start: ${item.due}
            notes: "Owner: ${item.owner == null ? 'not named' : item.owner}. From ${steps.digest.result.meeting}."
        - tool: track_action_item
          when: steps.ticket.error == null
          args:
            item: ${item}
            ticket: "${steps.ticket.ok && steps.ticket.result != null ? steps.ticket.result.key : null}"
            in_calendar: ${steps.reminder.ok}

  output:
    meeting: ${steps.digest.result.meeting}
    summary: ${steps.digest.result.summary}
    decisions: ${steps.digest.result.decisions}
    action_items: ${steps.digest.result.action_items}
    follow_up: ${steps.digest.result.follow_up}
    refused: ${steps.digest.result.refused}
    slack: "${steps.post.ok ? 'posted' : steps.post.drafted ? 'a draft, not posted' : 'not posted'}"
    tickets:
      filed: ${calls.filter(c, c.tool == 'track_action_item' && c.result.ticket != null).map(c, c.result.ticket)}
      drafts: ${size(calls.filter(c, c.tool == 'create_jira_issue' && c.status == 'drafted'))}
    calendar:
      added: ${size(calls.filter(c, c.tool == 'add_calendar_entry' && c.ok))}
      drafts: ${size(calls.filter(c, c.tool == 'add_calendar_entry' && c.status == 'drafted'))}
    notes: ${steps.digest.result.notes}
