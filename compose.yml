# dagflow on Postgres, with two more workers. Put the variables that are named below in a file called .env.
x-dagflow: &dagflow
  build: .
  restart: unless-stopped
  stop_grace_period: 40s
  depends_on:
    postgres:
      condition: service_healthy
  environment:
    ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:?}
    DAGFLOW_APP_ID: ${DAGFLOW_APP_ID:?}
    DAGFLOW_PRIVATE_KEY: ${DAGFLOW_PRIVATE_KEY:?}
    DAGFLOW_WEBHOOK_SECRET: ${DAGFLOW_WEBHOOK_SECRET:?}
    DAGFLOW_OWNERS: ${DAGFLOW_OWNERS:?}
    DAGFLOW_DATABASE_URL: postgresql://dagflow:${POSTGRES_PASSWORD:?}@postgres/dagflow

services:
  serve:
    <<: *dagflow
    ports:
      - 127.0.0.1:8000:8000 # For a proxy on this machine that adds TLS.

  worker:
    <<: *dagflow
    command: [worker]
    healthcheck:
      disable: true # A worker has no HTTP port.
    deploy:
      replicas: 2

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: dagflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --username, dagflow]
      interval: 5s

volumes:
  postgres:
