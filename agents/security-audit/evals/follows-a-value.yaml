description: The model follows a parameter to the caller that takes it from a request, and code checks the trail.
only: scripted
settings: {roots: [evals/library]}
input: {}
model:
  - {call: search_audited_code, args: {text: "overdue("}}
  - {call: read_audited_code, args: {path: views.py, line: 9}}
  - finish:
      ruling: finding
      reason: A request chooses the ORDER BY clause.
      trail: [{path: views.py, line: 9, quote: 'request.args["sort"]'}]
expect:
  status: succeeded
  prompt: {contains: ["views.py:9 in report", "8 def report(db, request)"]}
  output: {findings: [{path: loans.py, why: A request chooses the ORDER BY clause. See views.py:9.}]}
