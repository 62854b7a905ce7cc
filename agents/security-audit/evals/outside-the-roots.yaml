description: A path outside the roots is refused.
input: {data: {path: ../evals}}
expect:
  status: failed
  run: {failure: {message: {contains: leads outside the folders}}}
