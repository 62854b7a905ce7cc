name: security-audit
description: Scans a repository, has each candidate ruled on once, and writes SARIF and Markdown that agree with the rulings.

settings:
  roots: [examples]           # the folders that it may read; a job with no path audits the first
  exclude: [node_modules, venv, site-packages, __pycache__]     # patterns for a path or any part of one
  rules: [S]                  # ruff's
  ignore: [S101]              # `assert`, which every test suite is made of
  rulings: []                 # standing ones, written as in a job

input_schema:
  type: object
  properties:
    path: {type: string, description: A folder or file within the roots.}
    ask: {type: boolean, description: "With no model, false leaves candidates unruled and asks nobody."}
    rulings:
      description: Your own, which overrule earlier ones.
      type: array
      items:
        type: object
        required: [key, ruling]
        additionalProperties: false
        properties:
          key: {type: string, minLength: 1, description: "A rule such as S311, or one candidate's id."}
          ruling: {enum: [finding, accepted, case_by_case]}
          reason: {type: string, maxLength: 300}

tools: [scan_code, list_unruled, write_audit_report, check_audit_report]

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

# Its memory is the decision log and the seen lists, which this leaves on.
memory: false
limits: {model_calls: 1100, tool_calls: 1500, tokens: 10000000, time: 6h, on_limit: escalate}
triggers:
  - {cron: "0 6 * * 1"}
