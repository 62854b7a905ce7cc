description: With no token for GitHub, the report on a pull request is kept as a draft.
tools:
  read_change: {result: {name: "acme/shop#7", paths: [cart.py], pull: "acme/shop#7", commit: abc1234}}
  run_procedures: {result: {findings: {verdict: passed}, message: "Checks of acme/shop#7: 1 passed."}}
input: {data: {pull: "acme/shop#7"}}
expect:
  status: succeeded
  calls:
    - {tool: run_procedures, args: {explore: true}}
    - {tool: comment_on_pull_request, status: drafted, args: {pull: "acme/shop#7"}}
