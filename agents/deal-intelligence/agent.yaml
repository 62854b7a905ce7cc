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
  function: "playbook:handle"

done_when: >-
  calls.exists(c, c.ok && c.tool in ['review_pipeline', 'assess_competitor_change', 'brief_account', 'brief_meetings'])

memory: {scope: agent, share: [sales]}
triggers:
  - event: competitor.changed
  - {cron: "0 7 * * 1"}
  - {every: 15m, for_each: "settings.calendar_url == null ? [] : ['calendar']", data: {meetings: true}}
