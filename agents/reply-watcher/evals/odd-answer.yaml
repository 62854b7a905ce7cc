description: An answer that is none of the kinds leaves the reply unclassified, and still passes it on.
only: scripted
model: [Perhaps.]
input: {files: [reply.eml]}
expect:
  status: succeeded
  output: {messages: [{kind: unclassified}], problems: [{contains: judge failed}]}
  calls: [{tool: emit, args: {type: email.replied, data: {kind: unclassified}}}]
  never: [push_to_crm]
