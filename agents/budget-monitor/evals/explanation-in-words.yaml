description: A model keeps an explanation that a person gives in a sentence.
model:
  - {call: explain_variance, args: {category: Travel, explanation: The sales kickoff moved to May.}}
  - {finish: Noted.}
input: {subject: example-budget, text: Travel is over because the sales kickoff moved to May.}
then:
  - submit: {example: first-half}
expect:
  output: {alerts: [{contains: "Explained: The sales kickoff"}, {lacks: Explained}]}
