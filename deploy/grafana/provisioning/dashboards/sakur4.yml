apiVersion: 1

providers:
  - name: Sakur4
    folder: Sakur4
    type: file
    options:
      # Copy or mount deploy/grafana/dashboards here.
      path: /var/lib/grafana/dashboards/sakur4
