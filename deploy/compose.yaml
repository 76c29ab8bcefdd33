# A small fleet on one machine: PostgreSQL, Redis, each component, and two Celery workers. See docs/production.md.
#
#   deploy/new-keys
#   DAGS=/path/to/dags docker compose --file deploy/compose.yaml up --build
name: tradewind

x-component: &component
  image: ${TRADEWIND_IMAGE:-tradewind}
  restart: unless-stopped
  # Longer than [core] killed_task_cleanup_time, so that tasks can clean up.
  stop_grace_period: 90s

# All that a worker gets: neither the database nor a key.
x-shared: &shared
  TRADEWIND__CORE__EXECUTOR: CeleryExecutor
  TRADEWIND__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
  TRADEWIND__CELERY__BROKER_URL: redis://:${REDIS_PASSWORD:?run deploy/new-keys}@redis:6379/0

x-private: &private
  <<: *shared
  TRADEWIND__DATABASE__URL: postgresql://tradewind:${POSTGRES_PASSWORD:?run deploy/new-keys}@postgres/tradewind
  TRADEWIND__CORE__FERNET_KEY: ${FERNET_KEY:?run deploy/new-keys}
  TRADEWIND__API_AUTH__JWT_SECRET: ${JWT_SECRET:?run deploy/new-keys}

x-server: &server
  <<: *component
  environment: *private
  networks: [default, database]
  depends_on:
    migrate: { condition: service_completed_successfully }

x-probe: &probe
  interval: 30s
  timeout: 20s
  start_period: 30s

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: tradewind
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    networks: [database]
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the server that initialises the database listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, tradewind]
      interval: 2s
      retries: 30

  # It keeps nothing that the database does not have.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD}"]

  migrate:
    <<: *server
    build: { context: .., dockerfile: deploy/Dockerfile }
    command: [tradewind, db, migrate]
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  api-server:
    <<: *server
    command: [tradewind, api-server]
    environment:
      <<: *private
      TRADEWIND_ADMIN_PASSWORD: ${ADMIN_PASSWORD:?run deploy/new-keys}
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      <<: *probe
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8080/health/ready')"]

  scheduler:
    <<: *server
    command: [tradewind, scheduler]
    healthcheck:
      <<: *probe
      test: [CMD, tradewind, jobs, check, --job-type, SchedulerJob, --local]

  dag-processor:
    <<: *server
    command: [tradewind, dag-processor]
    environment:
      <<: *private
      TRADEWIND__CORE__DAGS_FOLDER: /dags
    volumes: ["${DAGS:-./dags}:/dags:ro"]
    healthcheck:
      <<: *probe
      test: [CMD, tradewind, jobs, check, --job-type, DagProcessorJob, --local]

  triggerer:
    <<: *server
    command: [tradewind, triggerer]
    healthcheck:
      <<: *probe
      test: [CMD, tradewind, jobs, check, --job-type, TriggererJob, --local]

  worker:
    <<: *component
    command: [tradewind, celery, worker]
    environment: *shared
    depends_on: [redis, api-server]
    deploy: { replicas: 2 }
    stop_grace_period: 10m

networks:
  database: { internal: true }

volumes:
  database:
