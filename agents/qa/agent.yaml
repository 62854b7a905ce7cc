name: qa
description: Tests a change in a real browser and against the API, and turns each bug into a procedure.

input_schema:
  type: object
  properties:
    paths: {type: array, items: {type: string, minLength: 1}}
    procedures: {type: object}
    accept_looks: {type: boolean}

settings:
  base_url: null              # a test deployment, such as https://staging.example.com
  preview_url: null           # for pull requests, such as https://pr-{number}.example.com
  version_path: null          # a page that names the deployed commit; checks wait until it does
  headers: {}
  secrets: {}
  procedures: {}
  explore: {start: [/], after: null, pages: 20, skip: []}
  ignore_paths: ["*.md", "docs/*", ".github/*", "LICENSE*"]
  viewport: [1280, 720]
  step_timeout: 10s
  attempts: 2
  baselines: null
  chromium: null
  repository: null            # OWNER/REPO; the events of any other start no run
  roots: []
  github_token: {env: GITHUB_TOKEN}
  github_url: null
  slack_channel: "#qa"
  slack_token: {env: SLACK_BOT_TOKEN}

tools:
  - read_change
  - read_changed_lines
  - choose_procedures
  - name: run_procedures
    needs_approval: args.accept_looks && !has(signal.data.accept_looks)
  - try_steps                 # a person approves steps that a model has written
  - look_at_pages
  - name: report_looks
    deny_when: "!calls.exists(c, c.tool == 'run_procedures' && c.ok && c.result.findings == args.findings)"
  - name: comment_on_pull_request
    needs_approval: >-
      !calls.exists(c, c.tool in ['run_procedures', 'report_looks'] && c.ok && c.result.message == args.text)
  - name: post_to_slack
    needs_approval: signal.type != 'github.push' || args.channel != settings.slack_channel
  - recall

playbook:
  function: playbook:handle
  # A request in words goes to the model.
  when: signal.type != 'job' || signal.text == '' || !has_model
  on_divergence: fail

done_when: calls.exists(c, c.tool in ['run_procedures', 'try_steps'] && c.ok)

# Each run has a browser, and all share one deployment.
limits: {model_calls: 15, time: 30m, concurrency: 2}
triggers:
  - event: github.pull_request
    when: >-
      signal.data.action in ['opened', 'reopened', 'synchronize']
      && settings.repository in [null, signal.data.repository.full_name]
  - event: github.push
    when: >-
      signal.data.ref == 'refs/heads/' + signal.data.repository.default_branch
      && settings.repository in [null, signal.data.repository.full_name]
