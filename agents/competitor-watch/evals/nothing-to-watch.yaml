description: With no pages it fails and says where to list them.
input: {}
expect:
  status: failed
  run: {failure: {message: {contains: competitors}}}
