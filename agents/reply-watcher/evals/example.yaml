description: With nothing connected and no model, the rules settle what they can and the report is written.
input: {example: morning}
expect:
  status: succeeded
  escalations: []
  output:
    messages:
      - {file: morning.mbox, kind: bounce, recipient: j.moss@fernway.example, hard: true}
      - {kind: bounce, recipient: ida@oakline.example, hard: false}
      - {kind: auto_reply}
      - {kind: unclassified, text: "Good timing. Could we talk on Thursday?"}
      - {kind: unsubscribe}
      - {kind: complaint, recipient: eve@postbox.example}
    deliverability:
      campaigns: [{campaign: ports, score: 14, complaints: 1}, {campaign: spring, score: 67, hard: 1}]
  calls:
    - {tool: emit, args: {type: email.bounced, subject: j.moss@fernway.example, data: {campaign: spring}}}
    - {tool: emit, args: {type: email.unsubscribed, subject: raj@kestrel.example}}
    - {tool: emit, args: {type: email.unsubscribed, subject: eve@postbox.example}}
  never: [{tool: emit, args: {subject: ida@oakline.example}}, {tool: emit, args: {subject: tom@brightdock.example}}]
  files: {deliverability.md: {contains: "| sam@harbor.example | 67 |"}}
