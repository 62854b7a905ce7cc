name: budget-monitor
description: Compares budget with actuals, projects overruns and what they will cost, and alerts once on each.

settings:
  budget_files: []            # CSV or XLSX, read when a job brings no file
  period_start: null          # with period_end; by default the span of the table's months
  period_end: null
  tolerance_percent: 0
  income: [revenue, income]   # categories that are no costs
  columns: {}                 # headers that are not recognised, such as {actual: Paid out}
  slack_channel: "#finance"
  slack_token: {env: SLACK_BOT_TOKEN}

input_schema:
  type: object
  properties:
    period_start: {type: string}
    period_end: {type: string}
    as_of: {type: string, description: The last day that the actuals cover.}
    tolerance_percent: {type: number, minimum: 0}
    explain: {type: object, additionalProperties: {type: string}, description: Explanations by category.}
    decimal: {enum: [".", ","]}
    day_first: {type: boolean}
    encoding: {type: string}
    sheet: {type: string}
    columns: {type: object}
    holds: {type: object}

tools:
  - review_budget
  - mark_alerted
  - explain_variance
  - name: post_to_slack
    needs_approval: args.channel != settings.slack_channel

playbook:
  when: has(signal.data.files) || has(signal.data.explain) || signal.text == ''
  on_divergence: fail
  function: "playbook:handle"

done_when: calls.exists(c, c.ok && c.tool in ['review_budget', 'explain_variance'])

limits: {model_calls: 8, concurrency: 1}   # two runs at once would both raise one alert
triggers:
  - cron: "0 8 * * 1-5"
