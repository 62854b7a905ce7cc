name: deal-intelligence
description: Reviews the pipeline, forecasts and scores its forecasts, briefs owners, and warns of competitors' moves.

settings:
  stages: null                # the open ones in order, where a file's own names or probabilities do not tell
  columns: {}                 # a file's headers, where they are not recognised, such as {amount: Volume}
  quiet_days: 21              # a deal is stalled after so long without activity,
  stage_days: 45              # or so long in one stage, or once its close date has passed
  brief_within: 2h
  timezone: UTC
  team_domains: []            # owners there are mailed without approval
  mail_from: null
  smtp_url: null
  smtp_user: null
  smtp_password: {env: SMTP_PASSWORD}
  smtp_oauth: null            # in place of a password, as Microsoft 365 needs
  slack_channel: null
  slack_token: {env: SLACK_BOT_TOKEN}
  calendar_url: null
  calendar_user: null
  calendar_password: {env: CALENDAR_PASSWORD}
  hubspot_token: {env: HUBSPOT_TOKEN}

input_schema:
  type: object
  properties:
    files: {type: array, maxItems: 1}
    keep: {type: boolean}
    as_of: {type: string}
    stages: {type: array, items: {type: string}}
    company: {type: string}
    meetings: {type: boolean}
    competitor: {type: string}

tools:
  - review_pipeline
  - brief_account
  - brief_meetings
  - assess_competitor_change
  - name: send_email
    needs_approval: "!settings.team_domains.exists(domain, args.to.endsWith('@' + domain))"
  - {name: post_to_slack, needs_approval: args.channel != settings.slack_channel}

playbook:
  on_divergence: fail
  steps:
    # A file is reviewed first, so that what follows sees its deals.
    - id: review
      tool: review_pipeline
      when: >-
        has(signal.data.files) || !(signal.type == 'competitor.changed'
        || has(signal.data.competitor) || has(signal.data.company) || has(signal.data.meetings))
      args:
        file: "${has(signal.data.files) ? signal.data.files[0] : null}"
        keep: "${!has(signal.data.keep) || signal.data.keep}"
    - id: change
      tool: assess_competitor_change
      when: signal.type == 'competitor.changed' || has(signal.data.competitor)
      args:
        competitor: "${has(signal.data.competitor) ? signal.data.competitor : signal.subject}"
        changes: "${has(signal.data.changes) ? signal.data.changes : []}"
    - {id: account, tool: brief_account, when: has(signal.data.company), args: {company: "${signal.data.company}"}}
    - {id: meetings, tool: brief_meetings, when: has(signal.data.meetings), args: {within: "${settings.brief_within}"}}

    - tool: send_email
      for_each: >-
        (steps.change.ok ? steps.change : steps.account.ok ? steps.account
        : steps.meetings.ok ? steps.meetings : steps.review).result.notices
      args: &notice {to: "${item.to}", subject: "${item.subject}", text: "${item.text}"}
      on_error: continue      # one bad address does not keep the other owners waiting
    - tool: post_to_slack
      for_each: >-
        [steps.review, steps.change, steps.account, steps.meetings].filter(s, s.ok).map(s, s.result.message)
      when: settings.slack_channel != null && item != ''
      args: {channel: "${settings.slack_channel}", text: "${item}"}
    # What failed is tried once more. Now a failure fails the run, and `prao retry` goes on from here.
    - tool: send_email
      for_each: calls.filter(c, c.tool == 'send_email' && c.status == 'failed').map(c, c.args)
      args: *notice

    - {tool: finish, args: {output: "${steps.change.result.report}"}}
    - {tool: finish, args: {output: "${steps.account.result.report}"}}
    - {tool: finish, args: {output: "${steps.meetings.result.report}"}}
  output: ${steps.review.result.report}

done_when: >-
  calls.exists(c, c.ok && c.tool in ['review_pipeline', 'assess_competitor_change', 'brief_account', 'brief_meetings'])

memory: {scope: agent, share: [sales]}
triggers:
  - event: competitor.changed
  - {cron: "0 7 * * 1"}
  - {every: 15m, for_each: "settings.calendar_url == null ? [] : ['calendar']", data: {meetings: true}}
