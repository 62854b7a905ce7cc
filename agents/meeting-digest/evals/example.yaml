description: With nothing connected, rules find the items, and every write is a draft.
input: {example: first-week}
expect:
  status: succeeded
  output:
    decisions: [{quote: {contains: March 16}}, {quote: {contains: single payment provider}}]
    action_items:
      - {owner: Dev Raman, due: 2027-03-05, quote: I'll add the invoice address field to the new checkout by Friday.}
      - {owner: Inés Soler, due: 2027-03-10}
      - {owner: Tom Okafor, due: 2027-03-03}
    slack: a draft, not posted
    tickets: {filed: [], drafts: 3}
    calendar: {added: 0, drafts: 3}
  files: {digest.md: {contains: "(Dev Raman, due 2027-03-05)"}}
