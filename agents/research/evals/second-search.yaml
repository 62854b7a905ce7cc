description: A source points to another, which only a second search finds. What neither settles is stated.
only: scripted
input:
  data: {questions: [When is the transformer delivered?]}
  files: [second-search/minutes.txt, second-search/letter.txt]
model:
  - finish:
      unreliable: false
      findings: [{claim: It is order 7731., quote: The transformer was ordered from Voltmark as order 7731}]
      lead: Voltmark order 7731
  - {call: search_sources, args: {query: Voltmark 7731}}
  - {call: read_source, args: {source: letter.txt, query: "7731"}}
  - finish:
      findings:
        - {source: letter.txt, claim: It comes on 4 March., quote: Order 7731 reaches you on 4 March}
        - {source: invoice.txt, claim: It is paid for., quote: We have received your payment}
      open: [No source names the year.]
  - finish:
      - {text: It comes on 4 March., cites: [1, 2]}
      - {text: No source names the year., cites: [], open: true}
expect:
  status: succeeded
  output:
    answer: "It comes on 4 March. [1] [2]\nStill open: No source names the year."
    citations: [{source: minutes.txt}, {source: letter.txt, quote: Order 7731 reaches you on 4 March.}]
    open: [No source names the year.]
    refused: [{why: invoice.txt was not read.}]
