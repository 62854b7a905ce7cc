description: The model sees the reply without its history, and earlier replies of the same campaign and region only.
settings: {campaigns: {spring: {region: DACH}}}
memory:
  episodes:
    - {text: Was kostet das im Monat?, outcome: interested, fields: {mail: inbound, judged: true, campaign: spring, region: DACH}}
    - {text: Was kostet das im Hafen?, outcome: interested, fields: {mail: inbound, judged: true, campaign: ports, region: DACH}}
    - {text: Was kostet das in Texas?, outcome: interested, fields: {mail: inbound, judged: true, campaign: spring, region: US}}
model: [{finish: interested}]
input: {files: [reply.eml]}
expect:
  status: succeeded
  prompt: {contains: [40 Fahrzeuge, im Monat], lacks: [your trucks, im Hafen, in Texas]}
  calls: [{tool: emit, args: {type: email.replied, subject: mia@elbe.example, data: {kind: interested}}}]
