description: A job with no transcript fails, and says what to send.
input: {subject: Checkout weekly}
expect:
  status: failed
  run: {failure: {message: {contains: Attach one with --file}}}
