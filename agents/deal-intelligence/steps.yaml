# The YAML playbook, for agents that extend this one and rely on the ids of its steps. Others run playbook.py.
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
