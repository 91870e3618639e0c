# Each case has a proxy in trouble, "bad", beside one that must stay quiet, "fine".
rule_files:
  - ../../../deploy/prometheus/alerts.yml

tests:
  - name: down
    interval: 1m
    input_series:
      - {series: 'up{job="sakur4",instance="bad"}', values: 1 0 0 0 0}
      - {series: 'up{job="sakur4",instance="fine"}', values: 1 1 1 0 0}
      - {series: 'up{job="llama-server",instance="fine"}', values: 0 0 0 0 0}
    alert_rule_test:
      - alertname: Sakur4Down
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, job: sakur4, instance: bad}
            exp_annotations: {summary: The proxy at bad does not answer.}

  - name: failing turns
    interval: 1m
    input_series:
      - {series: 'sakur4_requests_total{instance="bad",outcome="failed"}', values: 0+1x15}
      - {series: 'sakur4_requests_total{instance="bad",outcome="complete"}', values: 0+3x15}
      - {series: 'sakur4_requests_total{instance="fine",outcome="failed"}', values: 0+0x15}
      - {series: 'sakur4_requests_total{instance="fine",outcome="aborted"}', values: 0+3x15}
    alert_rule_test:
      - alertname: Sakur4TurnsFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, instance: bad}
            exp_annotations: {summary: llama-server fails 25% of the turns.}

  - name: faults
    interval: 1m
    input_series:
      - {series: 'sakur4_faults_total{instance="bad",part="store"}', values: 0+1x10}
      - {series: 'sakur4_faults_total{instance="fine",part="store"}', values: 0 0 0 1+0x7}
      - {series: 'sakur4_faults_total{instance="fine",part="request"}', values: 0+1x10}
    alert_rule_test:
      - alertname: Sakur4FailingOpen
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, part: store}
            exp_annotations: {summary: The proxy's store keeps failing. Requests still go upstream; the log says why.}

  - name: misses, but not a single large one
    interval: 1m
    input_series:
      - {series: 'sakur4_tokens_reused_total{instance="bad"}', values: 0+400x40}
      - {series: 'sakur4_tokens_prefilled_total{instance="bad"}', values: 0+600x40}
      - {series: 'sakur4_tokens_read_again_total{instance="bad",cause="history-edited"}', values: 0+500x40}
      - {series: 'sakur4_misses_total{instance="bad",cause="history-edited"}', values: 0+1x40}
      - {series: 'sakur4_tokens_reused_total{instance="fine"}', values: 0+0x40}
      - {series: 'sakur4_tokens_prefilled_total{instance="fine"}', values: 0+0x20 9000+0x19}
      - {series: 'sakur4_tokens_read_again_total{instance="fine",cause="server-restarted"}', values: 0+0x20 9000+0x19}
      - {series: 'sakur4_misses_total{instance="fine",cause="server-restarted"}', values: 0+0x20 1+0x19}
    alert_rule_test:
      - alertname: Sakur4CacheMisses
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad, cause: history-edited}
            exp_annotations: {summary: 50% of prompt tokens are read again (history-edited). /sakur4/ gives the remedy.}

  - name: window stops
    interval: 1m
    input_series:
      - {series: 'sakur4_window_stops_total{instance="bad"}', values: 0+1x10}
      - {series: 'sakur4_window_stops_total{instance="fine"}', values: 0 0 0 1+0x7}
    alert_rule_test:
      - alertname: Sakur4WindowStopsReplies
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations: {summary: Replies keep ending because the window is full.}

  - name: overhead
    interval: 1m
    input_series:
      - {series: 'sakur4_overhead_seconds_bucket{instance="bad",le="0.05"}', values: 0+1x20}
      - {series: 'sakur4_overhead_seconds_bucket{instance="bad",le="1"}', values: 0+10x20}
      - {series: 'sakur4_overhead_seconds_bucket{instance="bad",le="+Inf"}', values: 0+10x20}
      - {series: 'sakur4_overhead_seconds_bucket{instance="fine",le="0.05"}', values: 0+9x20}
      - {series: 'sakur4_overhead_seconds_bucket{instance="fine",le="1"}', values: 0+10x20}
      - {series: 'sakur4_overhead_seconds_bucket{instance="fine",le="+Inf"}', values: 0+10x20}
    alert_rule_test:
      - alertname: Sakur4SlowProxy
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations: {summary: The proxy adds over 50 ms to the median turn.}
