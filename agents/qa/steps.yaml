# The playbook of release 0.1. Only an agent that extends this one and relies on these ids runs it.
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
