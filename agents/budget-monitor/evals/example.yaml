description: The example ends with no model and no question, and its alerts are a draft.
input: {example: first-half}
expect:
  status: succeeded
  escalations: []
  output:
    lines: {contains: [{category: Travel, budget: 24000, actual: 26910.4, variance: 2910.4}], lacks: [{category: Total}]}
    overruns:
      - {category: Travel, state: over, projected: 53820.8, impact: 29820.8}
      - {category: Cloud hosting, state: heading over, run_rate: 10246.71}
    slack: draft, not posted
  files: {variances.csv: {contains: '"Travel",24000.00,26910.40,2910.40'}}
