apiVersion: 1
providers:
  - name: prao
    type: file
    options:
      path: /etc/grafana/provisioning/dashboards
