# agentgate with PostgreSQL. Put a proxy that handles TLS in front of port 8080.
#
#     export AGENTGATE_PUBLIC_URL=https://agentgate.example.com POSTGRES_PASSWORD=...
#     docker compose -f deploy/compose.yml up
name: agentgate

services:
  agentgate:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      AGENTGATE_PUBLIC_URL: ${AGENTGATE_PUBLIC_URL:?set it to where GitHub reaches the service}
      AGENTGATE_DATABASE: postgres://agentgate@postgres/agentgate?sslmode=disable
      # Outside the URL it needs no escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose one}
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["credentials:/data"]
    depends_on:
      postgres: {condition: service_healthy}
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: agentgate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose one}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, agentgate]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  credentials:
  database:
