description: A repeat and a caller's alert join the incident. Once it is resolved, a new alert opens another.
triggers: true
agent: {triggers: [{event: alert.firing}, {event: alert.resolved}]}
memory:
  facts: [{entity: web, predicate: depends_on, value: db}]
then:
  - emit: &firing
      type: alert.firing
      subject: db-group
      data: {status: firing, alerts: [{labels: {alertname: DiskFull, job: db}}]}
  - expect: {output: {causes: [{incident: "db#1", new: true}]}, calls: [open_incident]}
  - advance: 15m
  - emit: *firing
  - expect: {output: {causes: [{incident: "db#1", new: false}]}, never: [open_incident]}
  - emit: {type: alert.firing, subject: web-group, data: {alerts: [{labels: {alertname: Slow, job: web}}]}}
  - expect: {output: {causes: [{service: web, incident: "db#1", new: false}]}}
  - emit:
      type: alert.resolved
      subject: db-group
      data: {status: resolved, alerts: [{labels: {alertname: DiskFull, job: db}}]}
  - expect: {output: {closed: ["db#1"]}}
  - advance: 1m
  - emit: *firing
expect:
  status: succeeded
  output: {causes: [{incident: "db#2", new: true}]}
