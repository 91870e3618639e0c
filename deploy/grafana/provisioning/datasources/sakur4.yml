apiVersion: 1

datasources:
  - name: Sakur4 Prometheus
    uid: sakur4-prometheus
    type: prometheus
    access: proxy
    url: http://127.0.0.1:9090
    jsonData:
      # Keep this equal to scrape_interval: Grafana derives its rate windows from it.
      timeInterval: 15s
