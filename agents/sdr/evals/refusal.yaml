description: A mail waits for approval. With no model a person reads the reply, and a refusal ends the sequence.
settings:
  smtp_url: smtp://mail.invalid
  mail_from: sam@ours.example
  business_hours: {days: [mon, tue, wed, thu, fri, sat, sun], from: "00:00", to: "23:59:59.999"}
tools:
  send_first_email: {result: {to: maya.okafor@northwind.example}}
input: {example: a-prospect}
then:
  - resolve: {action: approve}
  - emit: {type: email.replied, subject: maya.okafor@northwind.example, data: {kind: auto_reply}}
  - expect: {status: waiting}
  - emit: {type: email.replied, subject: maya.okafor@northwind.example, text: We signed with Globex in May.}
  - resolve: {action: answer, value: not_interested}
  - expect:
      output: {outcome: not_interested, said: We signed with Globex in May.}
      escalations: [{reason: approval}, {reason: question}]
      never: [send_follow_up, book_meeting]
  - submit: {data: {email: jon@northwind.example, profile: {titles: [COO]}}}
expect:
  output: {history: [{contains: [Maya Okafor, signed with Globex]}]}
