# The playbook of release 0.1, for agents that extend this one and read its step ids. See docs/agents.md.
playbook:
  on_divergence: escalate
  steps:
    # An unsubscribe or a bounce. A step that reads a skipped step's result is skipped too.
    - id: stop
      tool: stop_contact
      when: signal.type in ['email.unsubscribed', 'email.bounced']
      args: {email: "${signal.subject}"}
    - {tool: finish, args: {output: "${steps.stop.result}"}}

    # A list: each prospect on it that fits is announced, and so gets a run of their own.
    - {id: list, tool: rank_prospects, when: has(signal.data.files), args: {files: "${signal.data.files}"}}
    - tool: emit
      for_each: steps.list.result.prospects
      args: {type: prospect.created, subject: "${item.email}", data: "${item}"}
    - {tool: finish, args: {output: "${steps.list.result.report}"}}

    # One prospect.
    - {id: prospect, tool: assess_prospect}
    - {tool: finish, when: steps.prospect.result.outcome != 'fits', args: {output: "${steps.prospect.result}"}}
    - {id: drafts, tool: draft_outreach, args: {email: &email "${steps.prospect.result.email}"}}
    - id: own
      tool: judge
      when: has_model && settings.personalise
      args:
        question: Rewrite the first email and the follow-up for this prospect. Keep the approach of each.
        input:
          prospect: ${steps.prospect.result}
          first: ${steps.drafts.result.first}
          follow_up: ${steps.drafts.result.follow_up}
        schema:
          type: object
          required: [subject, first, follow_up]
          properties:
            subject: {type: string, minLength: 1, maxLength: 200}
            first: {type: string, minLength: 1, maxLength: 3000}
            follow_up: {type: string, minLength: 1, maxLength: 3000}
      on_error: continue      # the drafts will do
    - {tool: wait, when: steps.drafts.result.connected, args: {until: "${steps.drafts.result.send_at}"}}
    - id: first
      tool: send_first_email
      args:
        to: *email
        subject: &subject "${steps.own.ok ? steps.own.result.subject : steps.drafts.result.first.subject}"
        text: &first_text "${steps.own.ok ? steps.own.result.first : steps.drafts.result.first.text}"
      on_denied: continue
    - id: opened
      tool: log_sending
      args: {email: *email, approach: "${steps.drafts.result.first.approach}", sending: "${steps.first}"}
    - tool: finish
      when: steps.opened.result.outcome != 'sent'
      args:
        output:
          outcome: ${steps.opened.result.outcome}
          why: ${steps.opened.result.why}
          email: *email
          who: ${steps.prospect.result.who}
          score: ${steps.prospect.result.score}
          fit: ${steps.prospect.result.why}
          history: ${steps.prospect.result.history}
          first_draft:
            approach: "${steps.drafts.result.first.approach}: ${steps.drafts.result.first.because}"
            send_at: ${steps.drafts.result.send_at}
            subject: *subject
            text: *first_text
          follow_up_draft:
            approach: "${steps.drafts.result.follow_up.approach}: ${steps.drafts.result.follow_up.because}"
            text: &second_text "${steps.own.ok ? steps.own.result.follow_up : steps.drafts.result.follow_up.text}"
          linkedin_task: ${steps.drafts.result.linkedin_task}

    # Silence leads to LinkedIn, and then to the second angle. A reply at any time cuts that short.
    - id: early
      tool: wait
      args:
        event: email.replied
        subject: *email
        where: &by_a_person "!has(event.data.kind) || !(event.data.kind in ['auto_reply', 'warm_up', 'spam'])"
        timeout: ${settings.reply_within}
    - tool: push_to_crm
      when: steps.early.result.timed_out
      args: {email: *email, task: "${steps.drafts.result.linkedin_task}"}
    - id: late
      tool: wait
      when: steps.early.result.timed_out
      args: {event: email.replied, subject: *email, where: *by_a_person, until: "${steps.opened.result.follow_up_at}"}
    - id: second
      tool: send_follow_up
      when: steps.late.ok && steps.late.result.timed_out
      args:
        to: *email
        subject: &in_thread "Re: ${steps.own.ok ? steps.own.result.subject : steps.drafts.result.first.subject}"
        text: *second_text
      on_denied: continue
    - id: followed
      tool: log_sending
      when: "!steps.second.skipped"
      args: {email: *email, approach: "${steps.drafts.result.follow_up.approach}", sending: "${steps.second}"}
    - id: last
      tool: wait
      when: "!steps.second.skipped"
      args: {event: email.replied, subject: *email, where: *by_a_person, timeout: "${settings.listen}"}

    # The answer.
    - id: reply
      tool: read_answer
      args: {event: "${(steps.last.ok ? steps.last : steps.late.ok ? steps.late : steps.early).result.event}"}
    - id: meaning
      tool: judge
      when: steps.reply.result.answer == null
      args:
        question: What does this reply to our sales email say? Answer interested only if they are willing to meet.
        input: ${steps.reply.result.said}
        choices: [interested, not_interested, unsubscribe, other]
    - id: slot
      tool: book_meeting
      when: steps.reply.result.answer == 'interested' || steps.meaning.result == 'interested'
      args: {email: *email}
    - id: invitation
      tool: send_invitation
      when: steps.slot.ok && steps.slot.result.start != null
      args:
        to: *email
        subject: *in_thread
        start: ${steps.slot.result.start}
        answering: ${steps.reply.result.message_id}
      on_denied: continue
    - id: end
      tool: log_outcome
      args:
        email: *email
        approach: >-
          ${steps.followed.ok && steps.followed.result.outcome == 'sent'
          ? steps.drafts.result.follow_up.approach : steps.drafts.result.first.approach}
        answer: "${steps.meaning.ok ? steps.meaning.result : steps.reply.result.answer}"
        said: ${steps.reply.result.said}
        meeting: "${steps.slot.ok ? steps.slot.result.start : null}"
        invitation: ${steps.invitation}
  output: ${steps.end.result}
