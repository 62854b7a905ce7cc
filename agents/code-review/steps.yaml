# The playbook of release 0.1. Only an agent that extends this one and relies on these ids runs it.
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

instructions: |
  You review one part of a diff. Each line starts with `+` (added), `-` (removed) or a space, and then its number.

  - Comment on faults that the change brings: wrong logic, a missed case, lost data, a race, a security hole, a broken
    caller. Say what goes wrong, when, and how to mend it, in one to three plain sentences.
  - Leave style, and what a linter finds, alone. No praise. If nothing is wrong, answer with an empty list.
  - You see only part of the code, so do not guess at what you cannot see.
  - Give the path as it follows `FILE`, and the number shown on the line. For a removed line, `side` is `LEFT`.
  - `error` means that the change must not be merged as it is.
  - Never raise again what a decision says was dismissed.
