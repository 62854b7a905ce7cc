# For the Prometheus Operator. Every API process reports the whole installation, so this scrapes the Service
# once, where a ServiceMonitor would scrape each pod and double every sum.
apiVersion: monitoring.coreos.com/v1alpha1
kind: ScrapeConfig
metadata: {name: prao}
spec:
  scrapeInterval: 15s
  staticConfigs:
    - targets: ["prao-api.prao:8700"]
  authorization:
    credentials: {name: prao-metrics, key: token}
