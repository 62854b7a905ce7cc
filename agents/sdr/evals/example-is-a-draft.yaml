description: With nothing connected and no model, a prospect is scored and both mails are drafted.
input: {example: a-prospect}
expect:
  status: succeeded
  output:
    outcome: drafted
    score: 1.0
    first_draft: {text: {contains: [Hi Maya, carrier invoices]}, send_at: {lacks: "+00:00"}}
    linkedin_task: {contains: Maya Okafor}
  calls: [{tool: send_first_email, status: drafted}]
  escalations: []
  holds: [output.first_draft.approach != output.follow_up_draft.approach]
