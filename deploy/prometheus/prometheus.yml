global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: sakur4
    static_configs:
      - targets: ["127.0.0.1:8090"]

  # llama-server's own metrics, through the proxy. It needs --metrics, and
  # with --api-key it needs that key here too, under `authorization`.
  - job_name: llama-server
    metrics_path: /sakur4/upstream/metrics
    static_configs:
      - targets: ["127.0.0.1:8090"]
