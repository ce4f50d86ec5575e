name: kume

x-kume: &kume
  build: .
  init: true
  environment:
    KUME_DATABASE_URL: postgresql://kume@postgres:5432/kume
    PGPASSWORD: ${POSTGRES_PASSWORD:-kume}  # outside the URL, no character needs escaping
    KUME_BROKER_URL: redis://redis:6379/0
    KUME_LISTEN_WITHOUT_KEYS: "true"  # the port is published on loopback alone

x-running: &running
  restart: unless-stopped
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: kume
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-kume}
      POSTGRES_DB: kume
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: while it sets itself up, the image runs a temporary server on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, kume]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    # Nothing here needs to last: messages only wake the workers, which take their work from the database.
    command: [redis-server, --save, "", --appendonly, "no"]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30

  migrate:
    <<: *kume
    command: [kume, migrate]
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: [*kume, *running]
    command: [kume, api, --host, 0.0.0.0, --port, "8000"]
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/health')"]
      interval: 5s
      retries: 12

  worker:
    <<: [*kume, *running]
    command: [kume, worker]

volumes:
  database:
