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
  - choose_procedures
  - name: run_procedures
    needs_approval: args.accept_looks && !has(signal.data.accept_looks)
  - try_steps                 # a person approves steps that a model has written
  - name: comment_on_pull_request
    needs_approval: "!calls.exists(c, c.tool == 'run_procedures' && c.ok && c.result.message == args.text)"
  - name: post_to_slack
    needs_approval: signal.type != 'github.push' || args.channel != settings.slack_channel
  - recall

playbook:
  # A request in words goes to the model.
  when: signal.type != 'job' || signal.text == '' || !has_model
  on_divergence: fail
  steps:
    - {id: change, tool: read_change}
    - id: chosen
      tool: choose_procedures
      args: {paths: "${steps.change.result.paths}"}
    - id: checked
      tool: run_procedures
      args:
        procedures: ${steps.chosen.result.procedures.map(p, p.id)}
        explore: ${steps.chosen.result.explore}
        change: ${steps.change.result}
        accept_looks: ${has(signal.data.accept_looks) && signal.data.accept_looks}
    - tool: comment_on_pull_request
      when: steps.change.result.pull != null && steps.checked.result.findings.verdict != 'nothing to check'
      args:
        pull: ${steps.change.result.pull}
        text: ${steps.checked.result.message}
        key: qa.${steps.change.result.commit}.${steps.checked.result.findings.verdict}
    - tool: post_to_slack
      when: signal.type == 'github.push' && steps.checked.result.findings.verdict == 'failed'
      args: {channel: "${settings.slack_channel}", text: "${steps.checked.result.message}"}
  output: ${steps.checked.result.findings}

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
