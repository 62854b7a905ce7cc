description: With no documents and no search service, the run says what to connect.
input: {text: "Why is the sky blue?"}
expect:
  status: failed
  run: {failure: {message: {contains: searxng_url}}}
