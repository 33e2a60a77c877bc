# Two nodes and their database on one machine. docs/deploy.md says what to put in .env and tls/.
name: steer

x-node: &node
  build: {context: .., dockerfile: deploy/Dockerfile}
  environment:
    STEER_DATABASE_URL: postgres://steer@db/steer
    PGPASSWORD: ${STEER_DB_PASSWORD:?set it in .env}
  volumes:
    - ./tls:/tls:ro
    - keys:/home/steer/.config/steer # one exod key and one monitor token for all
    - work:/srv/steer
  depends_on:
    db: {condition: service_healthy}
  healthcheck:
    test: [CMD, curl, --fail, --silent, --insecure, "https://127.0.0.1:5773/ready"]
    interval: 5s
  init: true
  restart: unless-stopped
  stop_grace_period: 60s

services:
  db:
    image: pgvector/pgvector:pg18
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      STEER_DB_PASSWORD: ${STEER_DB_PASSWORD:?set it in .env}
    volumes:
      - ./init.sql:/docker-entrypoint-initdb.d/steer.sql:ro
      - data:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 2s
      retries: 30
    restart: unless-stopped

  one:
    <<: *node
    command: >-
      serve --listen 0.0.0.0:5773 --tls-cert /tls/node.crt --tls-key /tls/node.key --log-format json
      --advertise https://${STEER_HOST:?set it in .env}:5773 --exod-advertise https://${STEER_HOST}:7773
    ports: ["5773:5773", "7773:7773"]

  two:
    <<: *node
    command: >-
      serve --listen 0.0.0.0:5773 --tls-cert /tls/node.crt --tls-key /tls/node.key --log-format json
      --advertise https://${STEER_HOST}:5774 --exod-advertise https://${STEER_HOST}:7774
    ports: ["5774:5773", "7774:7773"]

volumes:
  data:
  keys:
  work:
