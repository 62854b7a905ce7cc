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
  # A question in words goes to the model.
  when: signal.type != 'job' || signal.text == '' || has(signal.data.files) || has(signal.data.alerts)
  on_divergence: fail
  steps:
    - id: deploy
      tool: remember_deploy
      when: signal.type == 'deploy.finished' || (has(signal.data.service) && has(signal.data.version))
      args:
        service: ${signal.data.service}
        version: "${has(signal.data.version) ? signal.data.version : 'unnamed'}"
        at: "${has(signal.data.at) ? signal.data.at : null}"
    - id: resolved
      tool: close_incidents
      when: has(signal.data.alerts) && has(signal.data.status) && signal.data.status == 'resolved'
    - id: scan
      tool: find_anomalies
      when: has(signal.data.files)
      args: {files: "${signal.data.files}"}
    - id: diagnosis
      tool: diagnose
      when: "steps.scan.ok ? steps.scan.result.services > 1 : steps.deploy.skipped && steps.resolved.skipped"
      args:
        files: "${has(signal.data.files) ? signal.data.files : null}"
        dependencies: "${has(signal.data.dependencies) ? signal.data.dependencies : null}"
        deploys: "${has(signal.data.deploys) ? signal.data.deploys : null}"
    - id: told
      for_each: steps.diagnosis.result.causes.filter(c, c.new)
      steps:
        - {id: incident, tool: open_incident, args: {incident: "${item.incident}"}, on_denied: continue}
        - id: ticket
          tool: create_jira_issue
          when: steps.incident.ok
          args:
            project: ${settings.jira_project}
            issue_type: ${settings.jira_issue_type}
            summary: ${steps.incident.result.title}
            description: ${steps.incident.result.report}
          on_error: continue
        - tool: post_to_slack
          when: steps.incident.ok
          args:
            channel: ${settings.slack_channel}
            text: "${steps.incident.result.report + (steps.ticket.ok ? '\\n' + steps.ticket.result.url : '')}"
          on_error: continue
        - tool: emit
          when: steps.incident.ok
          args: {type: incident.opened, subject: "${item.service}", data: "${item}"}
    - tool: escalate
      when: calls.exists(c, c.status == 'failed')
      args:
        summary: >-
          An incident was opened, and not everyone was told. ${steps.diagnosis.result.summary}
          ${calls.filter(c, c.status == 'failed')[0].error}
    # Each of these is skipped if its step was. A file whose trouble has passed gives its anomalies.
    - tool: finish
      when: steps.diagnosis.ok && (steps.scan.skipped || size(steps.diagnosis.result.causes) > 0)
      args: {output: "${steps.diagnosis.result}"}
    - {tool: finish, args: {output: "${steps.scan.result}"}}
    - {tool: finish, args: {output: "${steps.resolved.result}"}}
  output: ${steps.deploy.result}

# Something was really looked at, and each new cause was taken up, here or by a run that came first.
done_when: >-
  calls.exists(c, c.ok && !(c.tool in ['note', 'read_result', 'finish']))
  && calls.all(d, d.tool != 'diagnose' || !d.ok || d.result.causes.all(cause, !cause.new
  || calls.exists(c, c.tool == 'open_incident' && c.args.incident == cause.incident
  && (c.ok || c.status == 'denied'))))

limits: {model_calls: 15}
triggers:
  - event: alert.firing
  - event: alert.resolved
  - event: deploy.finished
  # A run that waits for a person must not stop the watch.
  - {every: 5m, overlap: allow}
