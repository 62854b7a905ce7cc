global:
  scrape_interval: 15s
  evaluation_interval: 30s

rule_files: [alerts.yml]

# To be paged, name your Alertmanager under `alerting`.

scrape_configs:
  # Every API process reports the whole installation, so scrape one address: a second would double each sum.
  - job_name: prao
    authorization:
      credentials_file: /run/prao/token
    static_configs:
      - targets: ["api:8700"]
