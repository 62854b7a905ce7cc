description: Once a source is judged unreliable, no later run reads or cites it, whatever its subject.
settings: {documents: examples}
input: {subject: ann, data: {questions: ["Is there a grant?"]}}
model:
  - finish:
      unreliable: true
      why_unreliable: It contradicts itself.
      findings: [{claim: It ends soon., quote: The city's grant ends in December.}]
  - finish: {findings: [], open: [No other source speaks of a grant.]}
  - {call: search_sources, args: {query: grant}}
  - finish: {findings: [], open: []}
then:
  - expect:
      status: succeeded
      output: {citations: [], notes: {contains: [{contains: examples/finance-memo.txt is judged unreliable}]}}
  - submit: {subject: bob, data: {questions: ["When does the grant end?"]}}
expect:
  status: failed
  run: {failure: {message: {contains: No source that may be cited}}}
