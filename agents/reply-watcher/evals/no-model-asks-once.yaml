description: With no model, one question covers the batch, and a wrong kind of file does not stop the others.
input: {files: [reply.eml, not-mail.csv, warm-up.eml]}
then:
  - expect: {status: escalated}
  - resolve: {action: answer, value: [not_interested, warm_up]}
expect:
  status: succeeded
  escalations: [{reason: question}]
  output:
    messages: [{kind: not_interested}, {kind: warm_up}]
    denied: [sunny-outreach.example]
    problems: [{contains: not-mail.csv has no mail headers}]
  calls: [{tool: push_to_crm, status: done, args: {email: mia@elbe.example, status: not_interested}}]
