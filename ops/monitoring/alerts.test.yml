# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 5m
tests:
  - name: three hours as usual, then two in which each agent but `steady` goes wrong in its own way
    interval: 5m
    input_series:
      - {series: prao_workers, values: 2x60}
      - {series: 'prao_runs_total{agent="steady", status="succeeded"}', values: 0+5x60}
      - {series: 'prao_tool_calls_total{agent="steady"}', values: 0+20x60}
      - {series: 'prao_recalls_total{agent="steady"}', values: 0+5x60}
      - {series: 'prao_recall_score_total{agent="steady"}', values: 0+5x60}
      - {series: 'prao_usd_total{agent="steady"}', values: 0+0.5x60}
      - {series: 'prao_escalations_total{agent="steady", reason="approval"}', values: 0+5x60}
      - {series: 'prao_runs_total{agent="lost", status="succeeded"}', values: 0+5x60}
      - {series: 'prao_tool_calls_total{agent="lost"}', values: 0+20x36 920+200x23}
      - {series: 'prao_runs_total{agent="guessing", status="succeeded"}', values: 0+5x60}
      - {series: 'prao_tool_calls_total{agent="guessing"}', values: 0+20x36 720x23}
      - {series: 'prao_recalls_total{agent="forgetful"}', values: 0+5x60}
      - {series: 'prao_recall_score_total{agent="forgetful"}', values: 0+5x36 181+1x23}
      - {series: 'prao_escalations_total{agent="broken", reason="breaker"}', values: 0x36 3+3x23}
      - {series: 'prao_usd_total{agent="lavish"}', values: 0x36 2+2x23}
      - {series: prao_inbox_oldest_seconds, values: 0+300x60}
      - {series: 'prao_backlog_oldest_seconds{queue="prao"}', values: 1x36 300+300x23}
      - {series: 'prao_outbox_oldest_seconds{store="facts"}', values: 0x36 300+300x23}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 3h, exp_samples: []}
      - expr: count by (alertname, agent) (ALERTS{alertstate="firing"})
        eval_time: 270m
        exp_samples:
          - {labels: '{alertname="PraoToolCallsRose", agent="lost"}', value: 1}
          - {labels: '{alertname="PraoToolCallsFell", agent="guessing"}', value: 1}
          - {labels: '{alertname="PraoRecallFell", agent="forgetful"}', value: 1}
          - {labels: '{alertname="PraoBreakerTrips", agent="broken"}', value: 1}
          - {labels: '{alertname="PraoSpend", agent="lavish"}', value: 1}
          - {labels: '{alertname="PraoInboxAgeing"}', value: 1}
          - {labels: '{alertname="PraoBacklog"}', value: 1}
          - {labels: '{alertname="PraoOutboxStalled"}', value: 1}
  - name: the last worker stops
    interval: 5m
    input_series: [{series: prao_workers, values: 1 0 0 0}]
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{alertname="PraoDown"}', value: 1}]
  - name: the archive is down for half an hour, and then slow to catch up
    interval: 5m
    input_series:
      - {series: prao_workers, values: 1x12}
      - {series: prao_archive_up, values: 1 0x5 1x5}
      - {series: prao_archive_oldest_seconds, values: 0+300x12}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 0m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{alertname="PraoArchiveDown"}', value: 1}]
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 50m
        exp_samples: [{labels: '{alertname="PraoArchiveBehind"}', value: 1}]
