description: A ruling that rests on a line that is not in the code is dropped.
only: scripted
settings: {roots: [evals/library]}
input: {}
model:
  - finish:
      ruling: accepted
      reason: The caller checks it.
      trail: [{path: views.py, line: 9, quote: if sort in COLUMNS}]
expect:
  status: succeeded
  output: {counts: {accepted: 0, unruled: 1}, notes: [{contains: The ruling on loans.py:2 was dropped}]}
