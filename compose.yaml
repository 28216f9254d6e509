# Two copies of the service on one Postgres. See docs/app.md.
x-service: &service
  build: .
  env_file: symtriage.env
  environment:
    TRIAGE_DATABASE_URL: postgresql://symtriage@postgres/symtriage
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD, for example in .env}
  depends_on:
    postgres:
      condition: service_healthy
  restart: unless-stopped

services:
  first:
    <<: *service
    ports: ["127.0.0.1:8000:8000"]
  second:
    <<: *service
    ports: ["127.0.0.1:8001:8000"]
  postgres:
    image: docker.io/library/postgres:15.14-bookworm
    environment:
      POSTGRES_USER: symtriage
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD, for example in .env}
    volumes: ["jobs:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, symtriage]
      interval: 5s
      retries: 12
    restart: unless-stopped

volumes:
  jobs:
