description: A model that wants to replace the baselines must ask a person.
only: scripted
model: [{call: run_procedures, args: {procedures: [], accept_looks: true}}]
input: {text: Make the screenshots pass.}
expect:
  status: escalated
  escalations: [{reason: approval}]
