description: A folder that is no repository gives a clear error.
settings: {roots: [examples]}
input: {data: {range: main...feature}}
expect:
  status: failed
  run: {failure: {message: {contains: is not a git repository}}}
