description: With only a patch, the callers cannot be seen. The review says so, and does not approve.
only: scripted
input: {files: [../examples/unknown-books.patch]}
model:
  - {call: search_code, args: {text: "copies_left("}}
  - finish: [{path: stock.py, line: 3, level: unchecked, text: Whether its callers expect None.}]
expect:
  status: succeeded
  prompt: {contains: the rest of the project cannot be seen}
  output: {verdict: COMMENT, comments: [], unchecked: ["stock.py:3: Whether its callers expect None."]}
  files: {review.md: {contains: "## Not checked"}}
