description: A change to documents alone needs no app and no browser.
input: {data: {paths: [README.md, docs/login.rst]}}
expect:
  status: succeeded
  output: {verdict: nothing to check}
  never: [comment_on_pull_request, post_to_slack]
