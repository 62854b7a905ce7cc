# The playbook of release 0.1. Only an agent that extends this one and relies on these ids runs it.
playbook:
  on_divergence: fail
  steps:
    - for_each: "settings.rulings + (has(signal.data.rulings) ? signal.data.rulings : [])"
      tool: decide
      args: {key: "${item.key}", ruling: "${item.ruling}", reason: "${has(item.reason) ? item.reason : ''}", overrule: true}
    - id: scan
      tool: scan_code
      args: {rulings: "${decisions}", path: "${has(signal.data.path) ? signal.data.path : null}"}
    # A person may take days, and can read this meanwhile.
    - tool: write_audit_report
      when: "!has_model && steps.scan.result.unruled > 0 && (!has(signal.data.ask) || signal.data.ask)"
      args: {rulings: "${decisions}"}

    - id: general
      tool: judge
      when: has_model || !has(signal.data.ask) || signal.data.ask
      for_each: steps.scan.result.rules
      on_error: continue      # its candidates are then ruled on one by one
      args:
        question: In this project, is every match of this rule a finding, is every one accepted, or is it case_by_case?
        input: ${item.about}
        schema:
          type: object
          required: [ruling]
          properties:
            reason: {type: string, maxLength: 200}
            ruling: {enum: [finding, accepted, case_by_case]}
    - for_each: steps.scan.result.rules
      when: "!steps.general.skipped && steps.general.result[item.number] != null"
      tool: decide
      args:
        key: ${item.about.rule}
        ruling: ${steps.general.result[item.number].ruling}
        reason: "${'reason' in steps.general.result[item.number] ? steps.general.result[item.number].reason : ''}"

    - id: open
      tool: list_unruled
      when: "!steps.general.skipped"
      args: {rulings: "${decisions}"}
    - id: cases
      tool: judge
      for_each: steps.open.result
      on_error: continue      # the candidate stays unruled, and is reported so
      args:
        question: Is the line marked > a security finding, or accepted?
        input: ${item}
        schema:
          type: object
          required: [ruling]
          properties:
            reason: {type: string, description: One sentence.}
            ruling: {enum: [finding, accepted]}

    - id: report
      tool: write_audit_report
      args:
        rulings: ${decisions}
        ids: "${steps.open.skipped ? [] : steps.open.result.map(c, c.id)}"
        answers: "${steps.cases.skipped ? [] : steps.cases.result}"
    - {id: check, tool: check_audit_report, args: {sarif: "${steps.report.result.sarif}", rulings: "${decisions}"}}

  output:
    project: ${steps.report.result.project}
    files: ${steps.report.result.files}
    opened: ${size(steps.scan.result.opened)}
    counts: ${steps.report.result.counts}
    findings: ${steps.report.result.findings}
    unruled: ${steps.report.result.unruled}
    suppressed: ${steps.report.result.suppressed}
    notes: ${steps.report.result.notes}

done_when: steps.check.ok && output.counts == steps.report.result.counts

instructions: |
  You rule on what a security scanner suspects in a repository.

  - `finding`: input that an attacker could influence may reach this line, or it weakens a protection, or it holds a real
    secret. Say in one sentence what could go wrong.
  - `accepted`: the code shown makes it harmless. Say what does. A comment that claims safety is not evidence.
  - If the code shown is not enough to tell, it is a finding.

  A ruling on a whole rule also holds for code that has not been written yet. Give one only if it would be right whatever
  the line; otherwise answer `case_by_case`. Suspected secrets are shown as their length only, so go by names and use.
