description: A job that names no change is told how to.
input: {text: Review it.}
expect:
  status: failed
  run: {failure: {message: {contains: Attach a patch file}}}
