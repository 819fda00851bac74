# One machine, with PostgreSQL and Redis. It reads docker/.env: see docs/deployment.md.
name: snellen

x-snellen: &snellen
  image: snellen-server
  pull_policy: never
  init: true
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges"]
  env_file: .env
  environment:
    DATABASE_URL: postgresql://snellen:${POSTGRES_PASSWORD:?Set it in docker/.env}@postgres/snellen
    REDIS_URL: redis://:${REDIS_PASSWORD:?Set it in docker/.env}@redis
    SNELLEN_HOME: ${SNELLEN_HOME:?Set it in docker/.env}
    SNELLEN_SECRET_KEY: ${SNELLEN_SECRET_KEY:?Set it in docker/.env}
    SNELLEN_URL: ${SNELLEN_URL:?Set it in docker/.env}
    # For matplotlib's font cache.
    HOME: /tmp
  volumes:
    # At the same path as on the host, since that is where the engine looks for what a run mounts.
    - &home {type: bind, source: "${SNELLEN_HOME}", target: "${SNELLEN_HOME}"}
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

# Only these reach the engine, which makes them as good as root. The site does not.
x-runner: &runner
  <<: *snellen
  group_add: ["${DOCKER_GID:?Set it in docker/.env}"]
  volumes:
    - *home
    - {type: bind, source: "${DOCKER_SOCKET:-/var/run/docker.sock}", target: /var/run/docker.sock}
  # The run in hand may finish. This is a task's default time limit.
  stop_grace_period: 2h

services:
  web:
    <<: *snellen
    build: {context: .., dockerfile: docker/server.Dockerfile}
    command: [serve, --host=0.0.0.0, --web-only]
    # For a proxy on the host, which ends HTTPS.
    ports: ["127.0.0.1:${PORT:-8000}:8000"]
    healthcheck:
      test:
        - CMD
        - python3
        - -c
        - import urllib.request as r; r.urlopen("http://127.0.0.1:8000/health")
      interval: 10s
      start_period: 60s

  scoring:
    <<: *snellen
    command: [worker, --queue=scoring]
    stop_grace_period: 5m

  chores:
    <<: *snellen
    command: [worker, --queue=chores]
    stop_grace_period: 30m

  worker:
    <<: *runner
    command: [worker, --no-gpu]

  gpu-worker:
    <<: *runner
    profiles: [gpu]
    command: [worker, --gpu=0]
    deploy:
      resources:
        reservations:
          # All, so that nvidia-smi numbers them as the host does. The worker computes on none.
          devices: [{driver: nvidia, count: all, capabilities: [gpu, utility]}]

  # Only built. Workers start it for each bundle.
  runtime:
    image: snellen-runtime
    build:
      context: ..
      dockerfile: docker/runtime.Dockerfile
      args: {TORCH: "${TORCH:-cuda}"}
    scale: 0

  postgres:
    image: postgres:17-bookworm
    restart: unless-stopped
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_USER: snellen
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      # Over TCP, which the temporary server of its first start does not answer.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=snellen]
      interval: 5s

  redis:
    image: redis:7-bookworm
    restart: unless-stopped
    # It holds nothing that is worth keeping.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  database:
