groups:
  - name: sakur4
    rules:
      - alert: Sakur4Down
        expr: up{job="sakur4"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The proxy at {{ $labels.instance }} does not answer.

      - alert: Sakur4TurnsFailing
        expr: |
          sum by (instance) (rate(sakur4_requests_total{outcome="failed"}[5m]))
            / sum by (instance) (rate(sakur4_requests_total[5m])) > 0.1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: llama-server fails {{ $value | humanizePercentage }} of the turns.

      - alert: Sakur4FailingOpen
        expr: sum by (instance, part) (increase(sakur4_faults_total{part!~"upstream|request"}[10m])) > 2
        labels: {severity: warning}
        annotations:
          summary: The proxy's {{ $labels.part }} keeps failing. Requests still go upstream; the log says why.

      - alert: Sakur4CacheMisses
        expr: |
          sum by (instance, cause) (increase(sakur4_tokens_read_again_total[30m]))
            / on (instance) group_left
          sum by (instance) (increase(sakur4_tokens_reused_total[30m]) + increase(sakur4_tokens_prefilled_total[30m])) > 0.25
          and sum by (instance, cause) (increase(sakur4_misses_total[30m])) > 2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of prompt tokens are read again ({{ $labels.cause }}). /sakur4/ gives the remedy."

      - alert: Sakur4WindowStopsReplies
        expr: sum by (instance) (increase(sakur4_window_stops_total[30m])) > 2
        labels: {severity: warning}
        annotations:
          summary: Replies keep ending because the window is full.

      - alert: Sakur4SlowProxy
        expr: histogram_quantile(0.5, sum by (instance, le) (rate(sakur4_overhead_seconds_bucket[10m]))) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The proxy adds over 50 ms to the median turn.
