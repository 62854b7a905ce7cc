description: A competitor's change reaches the owners of the deals against them, and the next brief.
triggers: true
settings: {slack_channel: "#sales"}
memory:
  facts:
    - {entity: cfo@northwind.example, predicate: works_at, value: Northwind Freight}
    - {entity: cfo@northwind.example, predicate: objection, value: The budget is frozen.}
    - {entity: eli@tidewater.example, predicate: objection, value: It is too dear.}
input: {files: [../examples/pipeline.csv]}
then:
  - emit:
      type: competitor.changed
      subject: globex
      data: {competitor: Globex Inc., changes: [{what: Pro plan, before: $49, after: $39}]}
  - expect:
      output: {open_deals: 3, record: {contains: [won 3 of 7, pilot 3 of 3]}}
      calls:
        - {tool: send_email, status: drafted, args: {to: sam@ours.example, text: {contains: [$39, Tidewater], lacks: Mercado}}}
        - {tool: send_email, status: drafted, args: {to: ada@ours.example}}
        - {tool: post_to_slack, status: drafted, args: {text: {contains: [Tidewater, Mercado]}}}
  - submit: {data: {company: northwind freight}}
expect:
  output:
    briefs: [{contains: [Northwind Freight rollout, budget is frozen, Pro plan is now $39], lacks: too dear}]
