# The YAML playbook, for agents that extend this one and rely on the ids of its steps. Others run playbook.py.
playbook:
  when: has(signal.data.files) || has(signal.data.explain) || signal.text == ''
  on_divergence: fail
  steps:
    - id: explained
      tool: explain_variance
      when: has(signal.data.explain)
      for_each: signal.data.explain.map(category, category)
      args: {category: "${item}", explanation: "${signal.data.explain[item]}"}
    - tool: finish
      when: steps.explained.ok && !has(signal.data.files)
      args: {output: {explained: "${steps.explained.result}"}}
    - {id: review, tool: review_budget}
    - id: post
      tool: post_to_slack
      when: steps.review.result.has_alerts
      args: {channel: "${settings.slack_channel}", text: "${steps.review.result.message}"}
    # Only now, so that an alert which Slack did not take is raised again by the next run.
    - tool: mark_alerted
      when: "!steps.post.skipped"
      args: {crossings: "${steps.review.result.crossings}"}
  output:
    summary: ${steps.review.result.summary}
    lines: ${steps.review.result.lines}
    overruns: ${steps.review.result.overruns}
    alerts: ${steps.review.result.alerts}
    slack: "${steps.post.ok ? 'posted' : steps.post.drafted ? 'draft, not posted' : 'nothing new to post'}"
    columns: ${steps.review.result.columns}
    notes: ${steps.review.result.notes}
