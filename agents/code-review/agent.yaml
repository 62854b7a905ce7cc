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
  - compare_tests
  - compose_review
  - name: post_review
    needs_approval: args.verdict != 'COMMENT'
    # Two runs at once could each find on GitHub that nothing is posted yet.
    quota: {max: 1, per: 30d, by: "args.pull + args.commit + args.verdict"}

playbook:
  on_divergence: fail
  steps:
    - {id: history, tool: read_review_history}
    - for_each: steps.history.result.dismissed
      tool: decide
      args: {key: "comment ${item.id}", ruling: "Dismissed: do not make it again.", reason: "${item.reason}", overrule: true}
      on_error: continue      # with a full log, the list of dismissed comments still holds
    - tool: finish
      when: >-
        has(signal.data.comment)
        || (has(signal.data.pull_request) && signal.data.pull_request.head.sha in steps.history.result.reviewed)
        || (has(signal.data.dismiss) && !['pull', 'range', 'files'].exists(source, source in signal.data))
      args: {output: {newly_dismissed: "${steps.history.result.dismissed.map(d, d.id)}"}}

    - {id: change, tool: inspect_change}
    - id: tests
      tool: compare_tests
      when: has(settings.test_command) && settings.test_command != null
      args: {head: "${steps.change.result.head}"}
      on_error: continue
    - id: readings
      tool: judge
      when: has_model
      for_each: steps.change.result.parts
      on_error: continue      # the review says how much went unread
      args:
        question: What is wrong in this part of the change?
        input: ${item}
        schema:
          type: array
          maxItems: 20
          items:
            type: object
            required: [path, line, text]
            additionalProperties: false
            properties:
              path: {type: string}
              line: {type: integer}
              side: {enum: [RIGHT, LEFT], description: LEFT for a line that starts with a minus.}
              level: {enum: [error, warning, note]}
              text: {type: string, minLength: 1}
    - id: review
      tool: compose_review
      # Asking after the change keeps this step from running beside it.
      when: steps.change.ok
      args:
        readings: "${steps.readings.skipped ? [] : steps.readings.result}"
        tests: "${steps.tests.ok ? steps.tests.result : null}"
        test_trouble: ${steps.tests.error}

    - id: post
      tool: post_review
      when: steps.change.result.pull != null
      args:
        pull: ${steps.change.result.pull}
        commit: ${steps.change.result.head}
        summary: ${steps.review.result.body}
        comments: ${steps.review.result.to_post}
      on_denied: continue
    - id: verdict
      tool: post_review
      when: settings.give_verdict && steps.post.ok && steps.review.result.verdict != 'COMMENT'
      args:
        pull: ${steps.change.result.pull}
        commit: ${steps.change.result.head}
        summary: ${steps.review.result.summary}.
        verdict: ${steps.review.result.verdict}
      on_error: continue      # a person may reject it, or a newer commit may overtake it

  output:
    change: ${steps.change.result.name}
    files: ${steps.change.result.files}
    summary: ${steps.review.result.summary}
    verdict: ${steps.review.result.verdict}
    comments: ${steps.review.result.comments}
    dismissed: ${steps.review.result.dismissed}
    refused: ${steps.review.result.refused}
    github: >-
      ${steps.post.skipped ? null : steps.post.drafted ? 'a draft, not posted' : !steps.post.ok ? 'posted earlier'
      : steps.verdict.ok ? 'posted, with the verdict' : 'posted, with no verdict'}
    notes: "${steps.review.result.notes + (steps.verdict.error == null ? [] : [steps.verdict.error])}"

done_when: >-
  has(output.newly_dismissed) ? steps.history.ok
  : steps.review.ok && output.comments == steps.review.result.comments

# Its memory is the decision log and the list of dismissed comments, which this leaves on.
memory: false
limits: {model_calls: 250, tokens: 2000000, time: 2h}
escalation: {expires: 7d, on_expire: reject}
triggers:
  - event: github.pull_request
    when: >-
      signal.data.action in ['opened', 'reopened', 'synchronize', 'ready_for_review']
      && !(has(signal.data.pull_request.draft) && signal.data.pull_request.draft)
  - event: github.pull_request_review_comment
    when: signal.data.action == 'created' && signal.data.comment.body.startsWith('/dismiss')
