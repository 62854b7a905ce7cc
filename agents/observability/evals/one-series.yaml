description: A table of timestamp and value gives its anomalies, with no model and no question.
input: {example: one-series}
expect:
  status: succeeded
  output: {anomalies: {contains: {at: "2026-03-14T01:00:00Z"}}}
  holds:
    - output.anomalies.all(a, a.value > 1000.0 && a.score >= 0.5)
  never: [diagnose, open_incident]
  escalations: []
