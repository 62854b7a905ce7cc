description: An item whose quotation is not in the transcript is refused, and goes nowhere.
only: scripted
input: {example: first-week}
model:
  - finish:
      summary: The launch moves.
      decisions:
        - {decision: Launch on 6 March., quote: we've decided to move the full launch to March 6}
      action_items:
        - {task: Add the address field, owner: Dev, due: 2027-03-05, quote: i'll add the invoice address field to the new checkout}
        - {task: Buy a second provider, owner: Tom, quote: I will sign up with a second payment provider.}
        - {task: Set up the alert, owner: Zelda, due: soon, quote: I will set up an alert}
expect:
  status: succeeded
  output:
    decisions: []
    action_items:
      - {owner: Dev Raman, at: "0:00:50", quote: I'll add the invoice address field to the new checkout}
      - {task: Set up the alert, owner: null, due: null}
    refused: [{claim: Launch on 6 March.}, {claim: Buy a second provider, why: {contains: not in the transcript}}]
  calls: [{tool: post_to_slack, args: {text: {lacks: [Buy a second, 6 March]}}}]
  never: [{tool: create_jira_issue, args: {summary: Buy a second provider}}]
