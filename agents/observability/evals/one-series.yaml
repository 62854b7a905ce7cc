description: A table of timestamp and value gives its anomalies, with no model and no question.
input: {example: one-series}
expect:
  status: succeeded
  output: {anomalies: [{at: "2026-03-14T01:00:00Z", value: 993.2}]}
  never: [diagnose, open_incident]
  escalations: []
