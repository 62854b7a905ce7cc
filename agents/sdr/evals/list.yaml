description: A list is ranked, each prospect who fits gets a run, and an opt-out on it holds afterwards.
triggers: true
input: {example: list}
then:
  - submit: {data: {email: Lena@fjordcargo.example, again: true}}
expect:
  output: {outcome: withheld, why: [{contains: unsubscribed}]}
  holds:
    - runs.exists(r, r.output.outcome == 'ranked' && r.output.fit == 3 && r.output.opted_out == 1)
    - size(runs.filter(r, r.output.outcome == 'drafted')) == 3
