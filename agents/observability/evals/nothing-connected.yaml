description: With no file, alert or Prometheus, the error says what to do.
input: {}
expect:
  status: failed
  run: {failure: {message: {contains: "Set prometheus_url, or send a table with --file"}}}
