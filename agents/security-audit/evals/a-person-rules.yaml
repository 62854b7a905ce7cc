description: With no model, a person rules first on rules and then on cases, and is not asked twice.
input: {data: {path: bookshop}}
then:
  - expect: {status: escalated, escalations: [{question: {contains: S311}}], files: {audit.md: {contains: "Unruled: 7"}}}
  - resolve: {action: answer, value: [{ruling: accepted, reason: Nothing secret is random.}]}
  - resolve:
      action: answer
      value: [{ruling: finding}, {ruling: finding}, {ruling: finding}, {ruling: finding}, {ruling: accepted}]
  - expect: {status: succeeded, output: {counts: {findings: 4, accepted: 3, unruled: 0}}}
  - submit: {data: {path: bookshop}}
expect:
  status: succeeded
  escalations: []
  output: {opened: 0, counts: {findings: 4, accepted: 3, unruled: 0}}
