# Three NATS nodes, three ogives and Prometheus, published on loopback.
# docs/deploy.md shows how to make the .env file that holds the passwords.
name: ogive

x-nats: &nats
  image: nats:2.15
  command: ["--config", "/etc/ogive-nats/server.conf"]
  restart: unless-stopped

# NATS reads these as values of its own language, hence the inner quotes.
x-nats-environment: &nats-environment
  NODE_LISTEN: '"0.0.0.0:4222"'
  NODE_CLUSTER_LISTEN: '"0.0.0.0:6222"'
  NODE_STORE: '"/data"'
  NODE_ROUTES: '["nats://route:${ROUTE_PASSWORD:?}@nats1:6222", "nats://route:${ROUTE_PASSWORD:?}@nats2:6222", "nats://route:${ROUTE_PASSWORD:?}@nats3:6222"]'
  ROUTE_PASSWORD: '"${ROUTE_PASSWORD:?}"'
  SERVICE_PASSWORD: '"${SERVICE_PASSWORD:?}"'
  PRODUCER_PASSWORD: '"${PRODUCER_PASSWORD:?}"'
  QUERIER_PASSWORD: '"${QUERIER_PASSWORD:?}"'
  ADMIN_PASSWORD: '"${ADMIN_PASSWORD:?}"'

services:
  nats1:
    <<: *nats
    environment: { <<: *nats-environment, NODE_NAME: nats1 }
    volumes: ["./nats:/etc/ogive-nats:ro", "nats1:/data"]
    ports: ["127.0.0.1:4222:4222"]
  nats2:
    <<: *nats
    environment: { <<: *nats-environment, NODE_NAME: nats2 }
    volumes: ["./nats:/etc/ogive-nats:ro", "nats2:/data"]
    ports: ["127.0.0.1:4223:4222"]
  nats3:
    <<: *nats
    environment: { <<: *nats-environment, NODE_NAME: nats3 }
    volumes: ["./nats:/etc/ogive-nats:ro", "nats3:/data"]
    ports: ["127.0.0.1:4224:4222"]

  ogive:
    build: { context: .., dockerfile: deploy/Dockerfile }
    command: ["serve", "--http", "0.0.0.0:8420"]
    environment:
      NATS_URL: nats://nats1:4222,nats://nats2:4222,nats://nats3:4222
      NATS_USER: service
      NATS_PASSWORD: ${SERVICE_PASSWORD:?}
      OGIVE_HTTP_TOKEN: ${OGIVE_HTTP_TOKEN:?}
    deploy: { replicas: 3 }
    depends_on: [nats1, nats2, nats3]
    ports: ["127.0.0.1:8420-8422:8420"]
    read_only: true
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    secrets: [ogive_http_token]
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped

secrets:
  ogive_http_token: { environment: OGIVE_HTTP_TOKEN }

volumes:
  nats1:
  nats2:
  nats3:
  prometheus:
