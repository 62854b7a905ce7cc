description: Overruling changes the report on files that were cleared, and a ruling on one candidate outranks its rule's.
input: {example: bookshop}
then:
  - submit:
      subject: bookshop
      data:
        path: bookshop
        ask: false
        rulings: [{key: S311, ruling: finding}, {key: e94d7fe40b, ruling: accepted, reason: Titles are checked.}]
expect:
  status: succeeded
  output: {counts: {findings: 4, accepted: 1}, findings: {lacks: [{id: e94d7fe40b}], contains: [{rule: S311}]}}
