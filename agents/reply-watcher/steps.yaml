# The playbook of release 0.1, for agents that extend this one and read its step ids. See docs/agents.md.
playbook:
  on_divergence: fail
  steps:
    - id: mail
      tool: read_mail
      args: {skip: "${has(signal.data.skip) ? signal.data.skip : 0}"}
    - tool: finish
      when: size(steps.mail.result.messages) == 0 && !(has(signal.data.report) && signal.data.report)
      args: {output: "${steps.mail.result}"}
    # What the rules have settled goes out first, so that no question holds it up.
    - for_each: steps.mail.result.messages
      on_error: continue
      steps:
        - for_each: "item.events.map(e, {'type': e.type, 'subject': e.subject, 'of': item})"
          tool: emit
          args: {type: "${item.type}", subject: "${item.subject}", text: "${item.of.text}", data: "${item.of.thread}"}
    - id: earlier
      for_each: steps.mail.result.messages
      when: has_model && item.needs_judgement && item.thread.campaign != null
      tool: recall_replies
      args: {text: "${item.text}", campaign: "${item.thread.campaign}", region: "${item.region}"}
      on_error: continue
    - id: kinds
      for_each: steps.mail.result.messages
      when: item.needs_judgement && (has_model || !has(signal.data.ask) || signal.data.ask)
      tool: judge
      args:
        question: What kind of message is this?
        input:
          from: ${item.sender}
          subject: ${item.subject}
          text: ${item.text}
          campaign: ${item.thread.campaign}
          earlier_replies: ${steps.earlier.result[item.place]}
        choices: [interested, not_interested, unsubscribe, warm_up, spam]
      on_error: continue
    # Whom these steps affect is read from the headers. The model picks only the kind.
    - id: passed_on
      for_each: steps.mail.result.messages
      when: item.needs_judgement && item.sender != null
      on_error: continue
      steps:
        - tool: push_to_crm
          when: steps.kinds.result[item.place] in ['interested', 'not_interested']
          args:
            email: ${item.sender}
            campaign: ${item.thread.campaign}
            status: ${steps.kinds.result[item.place]}
            note: "Replied: ${item.text}"
        - tool: emit
          when: steps.kinds.result[item.place] == 'unsubscribe'
          args: {type: email.unsubscribed, subject: "${item.sender}", text: "${item.text}", data: "${item.thread}"}
        - tool: emit
          when: steps.kinds.result[item.place] in ['interested', 'not_interested', null]
          args:
            type: email.replied
            subject: ${item.sender}
            text: ${item.text}
            data:
              kind: "${steps.kinds.result[item.place] == null ? item.kind : steps.kinds.result[item.place]}"
              campaign: ${item.thread.campaign}
              mailbox: ${item.thread.mailbox}
              message_id: ${item.thread.message_id}
              in_reply_to: ${item.thread.in_reply_to}
    - id: filed
      tool: file_replies
      args: {messages: "${steps.mail.result.messages}", kinds: "${steps.kinds.result}"}
    - id: report
      when: has(signal.data.report) && signal.data.report
      tool: report_deliverability
  output:
    messages: ${steps.filed.result.messages}
    denied: ${steps.filed.result.denied}
    deliverability: ${steps.report.result}
    problems: ${steps.mail.result.problems + calls.filter(c, c.status == 'failed').map(c, c.tool + ' failed. ' + c.error)}
