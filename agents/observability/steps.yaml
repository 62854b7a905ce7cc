# The playbook of release 0.1, for agents that extend this one and read its step ids. See docs/agents.md.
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
