# PostgreSQL, two web nodes, a worker and nginx. docs/operators/deployment.md says what goes in .env, beside this file.
name: agentpause

x-portal: &portal
  build: { context: .., dockerfile: deploy/Dockerfile }
  command: [serve, --host, 0.0.0.0, --no-worker]
  env_file: .env
  environment:
    AGENTPAUSE_PUBLIC_URL: ${AGENTPAUSE_PUBLIC_URL:?set it in .env}
    AGENTPAUSE_SECRET_KEY: ${AGENTPAUSE_SECRET_KEY:?set it in .env}
    AGENTPAUSE_SIGNING_KEY: ${AGENTPAUSE_SIGNING_KEY:?set it in .env}
    AGENTPAUSE_DATABASE_URL: postgres://agentpause:${POSTGRES_PASSWORD:?set it in .env}@database/agentpause
    AGENTPAUSE_TRUSTED_PROXIES: 1
    AGENTPAUSE_PROXY_ADDRESSES: 172.29.80.2
    AGENTPAUSE_LOG_FORMAT: ${AGENTPAUSE_LOG_FORMAT:-json}
    AGENTPAUSE_LOG_LEVEL: ${AGENTPAUSE_LOG_LEVEL:-info}
  depends_on:
    database: { condition: service_healthy }
  init: true
  restart: unless-stopped
  stop_grace_period: 40s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  web-1: *portal
  web-2: *portal

  worker:
    <<: *portal
    command: [worker]
    healthcheck: { disable: true } # it has no port; watch agentpause_worker_last_seen_timestamp_seconds

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: agentpause
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, because the server that sets up a new database listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, agentpause]
      interval: 5s
      retries: 12
    restart: unless-stopped

  proxy:
    image: nginx:stable
    ports: ["80:80", "443:443"]
    volumes:
      - ./nginx/agentpause.conf:/etc/nginx/conf.d/default.conf:ro
      - ./nginx/agentpause:/etc/nginx/agentpause:ro
      - ./nginx/compose-nodes.conf:/etc/nginx/agentpause/nodes.conf:ro
    networks:
      default: { ipv4_address: 172.29.80.2 }
    depends_on:
      # nginx looks the nodes up only when it starts.
      web-1: { condition: service_healthy, restart: true }
      web-2: { condition: service_healthy, restart: true }
    restart: unless-stopped

networks:
  default:
    ipam:
      config: [{ subnet: 172.29.80.0/24, ip_range: 172.29.80.128/25, gateway: 172.29.80.1 }]

volumes:
  database:
