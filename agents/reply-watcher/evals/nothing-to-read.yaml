description: With no file and no mailbox, the failure says what to do.
input: {}
expect:
  status: failed
  run: {failure: {message: {contains: set `mailboxes`}}}
