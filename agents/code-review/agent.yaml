name: code-review
description: Reviews a pull request, a patch or a git range, with comments on lines that are really in the diff.

settings:
  roots: []                   # the folders whose git repositories it may read
  exclude: ["*.lock", package-lock.json, "*.min.js", node_modules]      # patterns for a path or any part of one
  rules: [F, B, S, E71, E722]                   # ruff's
  ignore: [B008, B905, B912, S101, S311, S603, S607]
  test_command: null          # such as "pytest --junitxml={junit}"; this RUNS the code under review
  test_timeout: 10m           # for each side, up to 25m
  test_forks: false
  give_verdict: true          # offer to approve or request changes, which a person confirms
  github_url: null            # for GitHub Enterprise Server: https://HOST/api/v3
  github_token: {env: GITHUB_TOKEN}

input_schema:
  type: object
  properties:
    pull: {type: string, description: "OWNER/REPO#NUMBER"}
    repository: {type: [string, object], description: "A folder within the roots, or a webhook's repository."}
    range: {type: string, minLength: 1, description: "main...feature, A..B or one commit."}
    dismiss: {type: array, items: {type: string, pattern: "^[0-9a-f]{10}$"}, description: The ids of comments.}

tools:
  - read_review_history
  - inspect_change
  - read_code
  - search_code
  - compare_tests
  - compose_review
  - name: post_review
    needs_approval: args.verdict != 'COMMENT'
    # Two runs at once could each find on GitHub that nothing is posted yet.
    quota: {max: 1, per: 30d, by: "args.pull + args.commit + args.verdict"}

playbook: {function: "playbook:handle", on_divergence: fail}

done_when: >-
  has(output.newly_dismissed) ? calls.exists(c, c.tool == 'read_review_history' && c.ok)
  : calls.exists(c, c.tool == 'compose_review' && c.ok && output.comments == c.result.comments)

# Its memory is the decision log and the list of dismissed comments, which this leaves on.
memory: false
limits: {model_calls: 250, tokens: 5000000, time: 2h}
escalation: {expires: 7d, on_expire: reject}
triggers:
  - event: github.pull_request
    when: >-
      signal.data.action in ['opened', 'reopened', 'synchronize', 'ready_for_review']
      && !(has(signal.data.pull_request.draft) && signal.data.pull_request.draft)
  - event: github.pull_request_review_comment
    when: signal.data.action == 'created' && signal.data.comment.body.startsWith('/dismiss')
