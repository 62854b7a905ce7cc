description: The next meeting of a series follows its open items up, and closes one only on a quotation.
model:
  - finish:
      summary: The first week.
      decisions: []
      action_items:
        - {task: Add the address field, owner: Dev, due: 2027-03-05, quote: I'll add the invoice address field}
        - {task: Set up the alert, owner: Tom, due: 2027-03-03, quote: I will set up an alert}
  - finish:
      summary: The second week.
      decisions: []
      action_items: []
      finished:
        - {id: 8a17c338, quote: The certificate alert is live}
        - {id: defd6e26, quote: The invoice address field is live}
  - finish: {summary: Another team's meeting., decisions: [], action_items: []}
  - finish: {summary: The third week., decisions: [], action_items: []}
input: {example: first-week}
then:
  - submit: {example: second-week}
  - expect:
      prompt: {contains: [Set up the alert, 8a17c338]}
      output:
        follow_up: [{task: Set up the alert, status: done}, {task: Add the address field, status: overdue}]
        refused: [{claim: "Done: Add the address field"}]
  - submit: {subject: Hiring, text: "Ann: Nothing new today.", data: {date: 2027-03-16}}
  - expect: {output: {follow_up: []}}
  - submit: {subject: Checkout weekly, text: "Dev: Nothing new today.", data: {date: 2027-03-16, done: [defd6e26]}}
expect:
  output: {follow_up: [{task: Add the address field, status: done}]}
