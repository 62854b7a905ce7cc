description: The deployed dependency is blamed, and a service whose blip has passed is not. Nothing is sent.
input: {example: bad-deploy}
then:
  - expect:
      status: succeeded
      output:
        summary: {contains: [payments, v2.4.1]}
        causes: [{service: payments, affected: [checkout, storefront], new: true, plot: 1-payments.png}]
      calls:
        - {tool: open_incident, status: done}
        - {tool: create_jira_issue, status: drafted}
        - {tool: post_to_slack, status: drafted}
      escalations: []
  - submit: {example: bad-deploy}
expect:
  output: {causes: [{incident: "payments#1", new: false}]}
  never: [open_incident, post_to_slack]
