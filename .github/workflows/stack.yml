# What needs a Docker engine: the image, the stack of docker-compose.yml, and a real Qdrant server.
name: Stack

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  compose:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    env:
      COMPOSE_PROFILES: monitoring
    steps:
      - uses: actions/checkout@v4
      - run: python3 ops/new_env.py
      - run: docker compose up --build --detach --wait --wait-timeout 600 --scale worker=2
      - name: Every service answers
        run: docker compose exec -T worker prao doctor
      - name: A job runs
        run: docker compose exec -T api prao run budget-monitor --example --json
      - name: Grafana has the dashboard, and sees both workers through Prometheus
        run: |
          set -o pipefail
          password=$(sed -n 's/^GRAFANA_PASSWORD=//p' .env)
          ask() { curl --fail --silent --user "admin:$password" "http://127.0.0.1:3000/api/$1"; }
          ask dashboards/uid/prao | jq --exit-status '.dashboard.panels | length > 0'
          for _ in {1..30}; do
            ask 'datasources/proxy/uid/prometheus/api/v1/query?query=prao_workers' |
              jq --exit-status '.data.result[0].value[1] == "2"' && exit 0
            sleep 2
          done
          exit 1
      - if: failure()
        run: docker compose logs --tail 200

  qdrant:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    services:
      qdrant:
        image: qdrant/qdrant:v1.21.0
        ports: ["6333:6333"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make .venv/dev
      - run: curl --fail --retry 20 --retry-all-errors --retry-delay 2 http://127.0.0.1:6333/readyz
      - run: .venv/bin/pytest tests/memory/test_episodes.py
        env:
          PRAO_TEST_QDRANT_URL: http://127.0.0.1:6333
