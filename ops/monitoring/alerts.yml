# Thresholds suit a fleet of some hundreds of runs a day. alerts.test.yml shows what sets each rule off.
groups:
  - name: prao
    rules:
      - record: agent:prao_runs:increase1h
        expr: sum by (agent) (increase(prao_runs_total{status!="ignored"}[1h]))
      - record: agent:prao_tool_calls_per_run:ratio1h
        expr: sum by (agent) (increase(prao_tool_calls_total[1h])) / (agent:prao_runs:increase1h >= 10)
      - record: agent:prao_tool_calls_per_run:usual
        expr: >-
          sum by (agent) (increase(prao_tool_calls_total[1d] offset 1h))
          / (sum by (agent) (increase(prao_runs_total{status!="ignored"}[1d] offset 1h)) >= 10)

      - alert: PraoToolCallsRose
        expr: agent:prao_tool_calls_per_run:ratio1h > 2 * agent:prao_tool_calls_per_run:usual
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.agent }} makes twice its usual tool calls a run. It may be lost."}
      - alert: PraoToolCallsFell
        expr: agent:prao_tool_calls_per_run:ratio1h < agent:prao_tool_calls_per_run:usual / 2
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.agent }} makes half its usual tool calls a run. It may be guessing."}
      - alert: PraoRecallFell
        expr: >-
          sum by (agent) (increase(prao_recall_score_total[1h]))
          / (sum by (agent) (increase(prao_recalls_total[1h])) >= 10)
          < 0.7 * sum by (agent) (increase(prao_recall_score_total[1d] offset 1h))
          / sum by (agent) (increase(prao_recalls_total[1d] offset 1h))
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "What {{ $labels.agent }} recalls fits its jobs worse than it did."}
      - alert: PraoBreakerTrips
        expr: sum by (agent) (increase(prao_escalations_total{reason=~"breaker|stuck|crashed"}[15m])) >= 5
        labels: {severity: page}
        annotations: {summary: "Runs of {{ $labels.agent }} keep going wrong. See `prao inbox`."}
      - alert: PraoSpend
        expr: sum by (agent) (increase(prao_usd_total[1h])) > 10
        labels: {severity: page}
        annotations: {summary: "{{ $labels.agent }} has spent over $10 in an hour."}
      - alert: PraoInboxAgeing
        expr: max(prao_inbox_oldest_seconds) > 4 * 3600
        labels: {severity: warning}
        annotations: {summary: "An escalation has waited over four hours for a person."}
      - alert: PraoBacklog
        expr: max by (queue) (prao_backlog_oldest_seconds) > 300
        for: 5m
        labels: {severity: page}
        annotations: {summary: "Steps wait over five minutes on the queue {{ $labels.queue }}. Add workers."}
      - alert: PraoOutboxStalled
        expr: max by (store) (prao_outbox_oldest_seconds) > 900
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Memory is not reaching the store of {{ $labels.store }}. Run `prao doctor`."}
      - alert: PraoArchiveDown
        expr: max(prao_archive_up) == 0
        for: 5m
        labels: {severity: page}
        annotations: {summary: "The archive is down, so ended runs pile up in Redis. Run `prao doctor`."}
      - alert: PraoArchiveBehind
        expr: max(prao_archive_oldest_seconds) > 900 and max(prao_archive_up) == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "A run has waited over 15 minutes for the archive. Run `prao doctor`."}
      - alert: PraoDown
        expr: max(prao_workers) == 0 or absent(prao_workers)
        for: 2m
        labels: {severity: page}
        annotations: {summary: "No worker is up, or the metrics cannot be read."}
