description: A quotation that is not in the fetched text is refused, and so is a paragraph that cites no finding.
only: scripted
input: {text: "How far do the vans go in winter?", files: [../examples/depot-trial.md]}
model:
  - finish: [{question: "What is the range in winter?", query: winter range}]
  - finish:
      unreliable: false
      findings:
        - {claim: It is 188 km., quote: the range of the electric vans fell to 188 km}
        - {claim: It is 288 km., quote: the range of the electric vans fell to 288 km}
  - finish:
      - {text: "About 188 km. [1]", cites: [1]}
      - {text: Batteries last ten years., cites: [2]}
      - {text: "They never fail [9].", cites: [1]}
      - {text: "See https://vans.example/study.", cites: [1]}
      - {text: Everyone knows it., cites: []}
expect:
  status: succeeded
  prompt: {contains: 188 km, lacks: 288 km}
  output:
    answer: About 188 km. [1]
    citations: [{number: 1, source: depot-trial.md, quote: the range of the electric vans fell to 188 km}]
    refused:
      - {claim: It is 288 km., why: Its quotation is not in depot-trial.md.}
      - {why: {contains: cites 2}}
      - {why: {contains: cites 9}}
      - {why: {contains: vans.example}}
      - {why: It cites nothing.}
