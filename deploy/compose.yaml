# PostgreSQL, Redis, the service and its workers. docs/deploy.md says how to start it.
name: helix

x-settings: &settings
  HELIX_DATABASE_URL: postgresql://helix:${POSTGRES_PASSWORD:?set it in deploy/.env, in letters and digits}@postgres/helix
  HELIX_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in deploy/.env, in letters and digits}@redis

x-helix: &helix
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  env_file:
    - path: helix.env
      required: false
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}
  networks: [default, stores]
  restart: unless-stopped
  stop_grace_period: 60s
  cap_drop: [ALL]
  security_opt:
    - no-new-privileges:true
    # The sandboxes of agents and of `verify` make namespaces and mount /proc, which Docker's defaults forbid.
    - seccomp=unconfined
    - apparmor=unconfined
    - systempaths=unconfined

services:
  service:
    <<: *helix
    command: [helix, serve, --workers, "0"]
    # With a fixed name, a new container has the last one's lease at once.
    hostname: service
    environment:
      <<: *settings
      HELIX_PUBLIC_URL: ${HELIX_PUBLIC_URL:-}
    ports: ["127.0.0.1:${HELIX_PORT:-8080}:8080"]
    volumes: ["home:/var/lib/helix", "service-user:/home/helix"]
    healthcheck:
      test: [CMD, python3, -c, "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8080); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
      interval: 15s
      timeout: 10s
      start_period: 60s

  worker:
    <<: *helix
    command: [helix, worker, --workers, "${AGENTS_PER_WORKER:-4}"]
    environment: *settings
    # The workers share their agents' logins. Each has a home of its own, in the image's anonymous volume.
    volumes: ["worker-user:/home/helix"]
    deploy:
      replicas: ${WORKER_HOSTS:-2}

  postgres:
    image: postgres:15
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_USER: helix
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env, in letters and digits}
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [stores]
    restart: unless-stopped
    shm_size: 256m
    healthcheck:
      # By TCP, since the server that first makes the database listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=helix]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:7
    user: redis
    # The password goes by stdin, to stay out of `ps`. Nothing is saved: the log can give every job again.
    command:
      - sh
      - -c
      - |
        exec redis-server - <<END
        requirepass "$$REDISCLI_AUTH"
        save ""
        END
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in deploy/.env, in letters and digits}
    networks: [stores]
    restart: unless-stopped
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

networks:
  stores: {internal: true}

volumes:
  home:
  postgres:
  service-user:
  worker-user:
