# Put POSTGRES_PASSWORD and SECRET_KEY, and any other setting, in .env: see docs/operations.md.
name: underwriting-desk

x-desk: &desk
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file:
    - path: .env
      required: false
  environment:
    DATABASE_URL: postgresql://desk@postgres:5432/desk
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    FORWARDED_ALLOW_IPS: 10.0.0.0/8,172.16.0.0/12,192.168.0.0/16
    SECRET_KEY: ${SECRET_KEY:?set it in .env}
  volumes:
    - cache:/var/cache/underwriting-desk
  depends_on:
    postgres:
      condition: service_healthy

services:
  postgres:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    shm_size: 1gb
    # Failed statements and their details would put insureds' data in the log.
    command: >-
      postgres -c max_connections=300 -c shared_buffers=256MB -c work_mem=16MB -c jit=off -c random_page_cost=1.1
      -c log_min_error_statement=panic -c log_error_verbosity=terse
    environment:
      POSTGRES_USER: desk
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      # The image keeps its cluster in 18/docker below this path, and refuses to start on an older cluster's files.
      - postgres:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=desk]
      interval: 5s
      retries: 30

  web:
    <<: *desk
    command: [serve, --bind, "0.0.0.0:8000", --no-queue]
    expose: ["8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]
      interval: 10s
      start_period: 60s

  worker:
    <<: *desk
    command: [qcluster]
    healthcheck:
      test: [CMD, underwriting-desk, qcluster, --check]
      interval: 60s
      timeout: 20s
      start_period: 60s

  # One published port, however many web containers there are.
  proxy:
    image: caddy:2-alpine
    restart: unless-stopped
    ports: ["${DESK_PUBLISH:-127.0.0.1:8000}:8000"]
    configs:
      - source: caddy
        target: /etc/caddy/Caddyfile
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8000/health"]
      interval: 10s
    depends_on:
      web:
        condition: service_healthy

configs:
  caddy:
    content: |
      {
        admin off
        servers {
          trusted_proxies static private_ranges
        }
      }
      :8000 {
        reverse_proxy {
          dynamic a web 8000 {
            refresh 5s
          }
          lb_try_duration 10s
          transport http {
            keepalive 60s
          }
        }
      }

volumes:
  postgres:
  cache:
