# Copy .env.example to .env and fill it in, then `docker compose up --detach --wait`. See docs/deploying.md.
name: prao

x-prao: &prao
  build: {context: ., dockerfile: ops/Dockerfile}
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging {driver: local} # it rotates, which the default does not
  depends_on:
    redis: {condition: service_healthy}

x-settings: &settings
  PRAO_REDIS_URL: ${SENTINEL_URL:-redis://:${REDIS_PASSWORD:?Set it in .env}@redis:6379/0}
  PRAO_MIN_REPLICAS: ${PRAO_MIN_REPLICAS:-0}
  PRAO_BROKER_URL: ${PRAO_BROKER_URL:-}
  PRAO_ARCHIVE_URL: ${PRAO_ARCHIVE_URL:-postgresql://prao:${POSTGRES_PASSWORD:?Set it in .env}@postgres:5432/prao}
  PRAO_NAMESPACE: ${PRAO_NAMESPACE:-prao}
  PRAO_API_TOKEN: ${PRAO_API_TOKEN:?Set it in .env}
  PRAO_HOME: /var/lib/prao
  PRAO_LOG_FORMAT: json

# Redis and Sentinel write their role into their configuration file, so that is made once, in their volume.
x-replica: &replica
  image: &redis-image redis:8.2.3-alpine
  profiles: [failover]
  restart: unless-stopped
  logging: *logging
  user: redis
  command:
    - sh
    - -c
    - |
      test -f redis.conf || echo "replicaof redis 6379" >redis.conf
      exec redis-server ./redis.conf --port $$PORT --replica-announce-ip $$NAME \
        --requirepass $$REDISCLI_AUTH --masterauth $$REDISCLI_AUTH \
        --appendonly yes --appendfsync ${REDIS_APPENDFSYNC:-always} \
        --maxmemory ${REDIS_MAXMEMORY:-2gb} --maxmemory-policy noeviction \
        --min-replicas-to-write ${PRAO_MIN_REPLICAS:-0}
  healthcheck: &answers
    test: [CMD, sh, -c, redis-cli -p $$PORT ping | grep -q PONG]
    interval: 5s
    start_period: 2m

x-sentinel: &sentinel
  image: *redis-image
  profiles: [failover]
  restart: unless-stopped
  logging: *logging
  user: redis
  dns_opt: ["timeout:1", "attempts:1"] # a Sentinel stands still while it looks a stopped container up
  command:
    - sh
    - -c
    - |
      test -f sentinel.conf || cat >sentinel.conf <<END
      port $$PORT
      requirepass $$REDISCLI_AUTH
      sentinel resolve-hostnames yes
      sentinel announce-hostnames yes
      sentinel announce-ip $$NAME
      sentinel monitor prao redis 6379 2
      sentinel auth-pass prao $$REDISCLI_AUTH
      sentinel down-after-milliseconds prao 5000
      sentinel failover-timeout prao 30000
      END
      exec redis-server ./sentinel.conf --sentinel
  depends_on:
    redis: {condition: service_healthy}
    replica-1: {condition: service_healthy}
    replica-2: {condition: service_healthy}
  healthcheck: *answers

x-login: &login
  REDISCLI_AUTH: ${REDIS_PASSWORD:?Set it in .env}

services:
  redis:
    image: *redis-image
    restart: unless-stopped
    logging: *logging
    command:
      - redis-server
      - --requirepass
      - ${REDIS_PASSWORD:?Set it in .env}
      - --appendonly
      - "yes"
      - --appendfsync
      - ${REDIS_APPENDFSYNC:-always}
      - --maxmemory
      - ${REDIS_MAXMEMORY:-2gb}
      - --maxmemory-policy
      - noeviction
      # For the profile `failover`, in which this server may become a replica.
      - --masterauth
      - ${REDIS_PASSWORD:?Set it in .env}
      - --replica-announce-ip
      - redis
      - --min-replicas-to-write
      - ${PRAO_MIN_REPLICAS:-0}
    environment: *login
    ports: ["127.0.0.1:${REDIS_PORT:-6379}:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      # redis-cli exits with 0 even when the answer is an error.
      test: [CMD, sh, -c, redis-cli -p 6379 ping | grep -q PONG]
      interval: 5s
      start_period: 2m

  replica-1:
    <<: *replica
    environment: {<<: *login, NAME: replica-1, PORT: "6380"}
    volumes: ["replica-1:/data"]

  replica-2:
    <<: *replica
    environment: {<<: *login, NAME: replica-2, PORT: "6381"}
    volumes: ["replica-2:/data"]

  sentinel-1:
    <<: *sentinel
    environment: {<<: *login, NAME: sentinel-1, PORT: "26379"}
    volumes: ["sentinel-1:/data"]

  sentinel-2:
    <<: *sentinel
    environment: {<<: *login, NAME: sentinel-2, PORT: "26380"}
    volumes: ["sentinel-2:/data"]

  sentinel-3:
    <<: *sentinel
    environment: {<<: *login, NAME: sentinel-3, PORT: "26381"}
    volumes: ["sentinel-3:/data"]

  qdrant:
    image: qdrant/qdrant:v1.21.0
    restart: unless-stopped
    logging: *logging
    environment:
      QDRANT__SERVICE__API_KEY: ${QDRANT_API_KEY:?Set it in .env}
      QDRANT__TELEMETRY_DISABLED: "true"
    volumes: ["qdrant:/qdrant/storage"]
    healthcheck:
      # The image has bash, and neither curl nor wget.
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/6333"]
      interval: 5s
      start_period: 2m

  neo4j:
    image: neo4j:5.26.30-community
    restart: unless-stopped
    logging: *logging
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?Set it in .env}
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_server_memory_heap_max__size: 1g
      NEO4J_server_memory_pagecache_size: 512m
    volumes: ["neo4j:/data"]
    stop_grace_period: 1m
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:7474/"]
      interval: 5s
      start_period: 3m

  # The archive. No service waits for it, since runs go on while it is down.
  postgres:
    image: postgres:15.14-bookworm
    restart: unless-stopped
    logging: *logging
    environment:
      POSTGRES_USER: prao
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    stop_grace_period: 1m
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, prao]
      interval: 5s
      start_period: 2m

  worker:
    <<: *prao
    command: [prao, worker, --concurrency, "${WORKER_CONCURRENCY:-16}"]
    env_file: &dotenv [{path: .env, required: false}] # the model, and the secrets that agents name
    environment:
      <<: *settings
      PRAO_AGENTS: /agents
      PRAO_QDRANT_URL: http://qdrant:6333
      PRAO_QDRANT_API_KEY: ${QDRANT_API_KEY:?Set it in .env}
      PRAO_NEO4J_URL: bolt://neo4j:7687
      PRAO_NEO4J_PASSWORD: ${NEO4J_PASSWORD:?Set it in .env}
    volumes:
      - home:/var/lib/prao
      - ${AGENTS_FOLDER:-no-agents}:/agents:ro
    stop_grace_period: 2m # for the steps in flight; one that is cut off is taken over
    depends_on:
      redis: {condition: service_healthy}
      qdrant: {condition: service_healthy}
      neo4j: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -m, prao.runtime.alive]
      interval: 30s
      start_period: 2m

  api:
    <<: *prao
    command: [prao, serve, --host, 0.0.0.0, --port, "8700"]
    env_file: *dotenv # the secrets of webhooks
    environment:
      <<: *settings
      PRAO_FLOWER_URL: ${PRAO_FLOWER_URL:-http://localhost:${FLOWER_PORT:-5555}}
    ports: ["127.0.0.1:${API_PORT:-8700}:8700"]
    healthcheck:
      test: [CMD, curl, --fail, --silent, --noproxy, "*", "http://127.0.0.1:8700/readyz"]
      interval: 5s
      start_period: 1m

  flower:
    <<: *prao
    command: [prao, flower, --host, 0.0.0.0, --port, "5555"]
    environment: *settings
    ports: ["127.0.0.1:${FLOWER_PORT:-5555}:5555"]
    healthcheck:
      test: [CMD, curl, --fail, --silent, --noproxy, "*", "http://127.0.0.1:5555/healthcheck"]
      interval: 5s
      start_period: 1m

  # Gives Prometheus a new token that can only read, and ends.
  metrics-token:
    <<: *prao
    profiles: [monitoring]
    restart: "no"
    command:
      - sh
      - -c
      - prao token revoke prometheus 2>/dev/null; prao token create prometheus --role read >/run/prao/token
    environment: *settings
    volumes: ["metrics-token:/run/prao"]

  prometheus:
    image: prom/prometheus:v3.5.0
    profiles: [monitoring]
    restart: unless-stopped
    logging: *logging
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=0.0.0.0:9090
    volumes:
      - ./ops/monitoring:/etc/prometheus:ro
      - metrics-token:/run/prao:ro
      - prometheus:/prometheus
    depends_on:
      metrics-token: {condition: service_completed_successfully}
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 5s
      start_period: 1m

  grafana:
    image: grafana/grafana:12.1.1
    profiles: [monitoring]
    restart: unless-stopped
    logging: *logging
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?Set it in .env}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/prao.json
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    volumes:
      - ./ops/monitoring/grafana/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./ops/monitoring/grafana/datasources:/etc/grafana/provisioning/datasources:ro
      - grafana:/var/lib/grafana
    depends_on:
      prometheus: {condition: service_healthy}
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 5s
      start_period: 2m

volumes:
  redis:
  replica-1:
  replica-2:
  sentinel-1:
  sentinel-2:
  sentinel-3:
  qdrant:
  neo4j:
  postgres:
  home:
  no-agents:
  metrics-token:
  prometheus:
  grafana:
