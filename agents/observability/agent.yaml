name: observability
description: Finds anomalies in metrics, ranks their likely causes, and opens one incident for each cause.

settings:
  prometheus_url: null        # such as http://prometheus:9090; until then, files and alerts alone
  prometheus_token: {env: PROMETHEUS_TOKEN}
  prometheus_user: null       # makes the token a password
  service_labels: [service, app, job]
  queries:                    # what is watched; null turns one off
    up: avg by (job) (up)
    errors_per_second: >-
      sum by (job) (rate(http_requests_total{code=~"5.."}[2m])) or 0 * sum by (job) (http_requests_total)
    latency_p95: histogram_quantile(0.95, sum by (job, le) (rate(http_request_duration_seconds_bucket[2m])))
  lookback: 3d
  step: 1m
  recent: 1h
  same_incident_for: 4h
  investigate: true           # where a model is set, it tests the cause of each new incident
  columns: {}                 # a file's headers, where they are not recognised, such as {value: p95}
  slack_channel: "#incidents"
  slack_token: {env: SLACK_BOT_TOKEN}
  jira_project: OPS
  jira_issue_type: Task
  jira_url: null
  jira_email: null
  jira_token: {env: JIRA_API_TOKEN}

tools:
  - find_anomalies
  - diagnose
  - query_metrics
  - describe_service
  - compare_metric
  - name: open_incident
    # Runs that come upon one cause at the same moment give it the same id, and only one gets through.
    quota: {max: 1, per: 10m, by: args.incident}
  - close_incidents
  - remember_deploy
  # A file is usually last week's trouble, so nobody is told of it without a person's word.
  - name: create_jira_issue
    deny_when: "!calls.exists(c, c.tool == 'open_incident' && c.ok && c.result.title == args.summary)"
    needs_approval: has(signal.data.files) || args.project != settings.jira_project
  - name: post_to_slack
    deny_when: "!calls.exists(c, c.tool == 'open_incident' && c.ok)"
    needs_approval: has(signal.data.files) || args.channel != settings.slack_channel
  - recall
  - remember

playbook:
  function: "playbook:handle"
  # A question in words goes to the model.
  when: signal.type != 'job' || signal.text == '' || has(signal.data.files) || has(signal.data.alerts)
  on_divergence: fail

# Something was really looked at, and each new cause was taken up, here or by a run that came first.
done_when: >-
  calls.exists(c, c.ok && !(c.tool in ['note', 'read_result', 'finish']))
  && calls.all(d, d.tool != 'diagnose' || !d.ok || d.result.causes.all(cause, !cause.new
  || calls.exists(c, c.tool == 'open_incident' && c.args.incident == cause.incident
  && (c.ok || c.status == 'denied'))))

limits: {model_calls: 30}
triggers:
  - event: alert.firing
  - event: alert.resolved
  - event: deploy.finished
  # A run that waits for a person must not stop the watch.
  - {every: 5m, overlap: allow}
