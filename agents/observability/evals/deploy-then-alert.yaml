description: A deploy that was announced is named in a later incident.
triggers: true
agent: {triggers: [{event: alert.firing}, {event: deploy.finished}]}
then:
  - emit: {type: deploy.finished, subject: api, data: {service: api, version: 41}}
  - advance: 4m
  - emit: {type: alert.firing, data: {alerts: [{labels: {alertname: Errors, service: API}}]}}
expect:
  status: succeeded
  output: {causes: [{service: api, evidence: {contains: "41 was deployed 4 min before"}}]}
