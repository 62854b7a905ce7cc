description: An overrun is alerted on once, and its explanation is shown from then on.
input: {example: first-half}
then:
  - submit: {subject: example-budget, data: {explain: {travel: The sales kickoff moved to May.}}}
  - expect: {status: succeeded}
  - advance: 7d
  - submit: {example: first-half}
expect:
  output:
    alerts: []
    overruns: [{category: Travel, explanation: {contains: sales kickoff}}, {explanation: null}]
  never: [post_to_slack]
