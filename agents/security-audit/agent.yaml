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

tools: [scan_code, list_unruled, read_audited_code, search_audited_code, write_audit_report, check_audit_report]

playbook: {function: "playbook:handle", on_divergence: fail}

done_when: >-
  calls.exists(c, c.tool == 'check_audit_report' && c.ok)
  && calls.exists(c, c.tool == 'write_audit_report' && c.ok && output.counts == c.result.counts)

# Its memory is the decision log and the seen lists, which this leaves on.
memory: false
limits: {model_calls: 4100, tool_calls: 12100, tokens: 10000000, time: 6h, on_limit: escalate}
triggers:
  - {cron: "0 6 * * 1"}
