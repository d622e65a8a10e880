# A gateway in front of a Flowable, with Redis and dashboards: docs/deployment.md.
# Ports are published on loopback only, and no login has a default.
name: flowshift

services:
  gateway:
    build: .
    environment:
      FLOWSHIFT_UPSTREAM: http://flowable:8080/flowable-rest/service
      FLOWSHIFT_UPSTREAM_AUTH: rest-admin:${FLOWABLE_PASSWORD:?set it in .env}
      FLOWSHIFT_REDIS: redis://redis:6379
      FLOWSHIFT_ADMIN_TOKEN: ${FLOWSHIFT_ADMIN_TOKEN:?set it in .env}
      FLOWSHIFT_TIMEZONE: UTC
    ports:
      - 127.0.0.1:8080:8080
      - 127.0.0.1:9090:9090
    volumes:
      - gateway:/home/flowshift
    depends_on:
      redis: {condition: service_healthy}
      flowable: {condition: service_started}
    # A new gateway exits until Flowable has started.
    restart: unless-stopped
    stop_grace_period: 40s

  redis:
    image: redis:7.4
    command: redis-server --appendonly yes --appendfsync always --maxmemory 1gb --maxmemory-policy noeviction
    volumes:
      - redis:/data
    healthcheck:
      test: redis-cli ping | grep -q PONG
      interval: 2s
      retries: 60
    restart: unless-stopped

  flowable:
    image: flowable/flowable-rest:7.2.0
    environment:
      SPRING_DATASOURCE_DRIVERCLASSNAME: org.postgresql.Driver
      SPRING_DATASOURCE_URL: jdbc:postgresql://postgres:5432/flowable
      SPRING_DATASOURCE_USERNAME: flowable
      SPRING_DATASOURCE_PASSWORD: ${FLOWABLE_PASSWORD:?set it in .env}
      FLOWABLE_REST_APP_ADMIN_PASSWORD: ${FLOWABLE_PASSWORD:?set it in .env}
      TZ: UTC
    depends_on:
      postgres: {condition: service_healthy}
    restart: unless-stopped

  # Flowable's database, which `flowshift import` reads.
  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: flowable
      POSTGRES_PASSWORD: ${FLOWABLE_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username flowable
      interval: 2s
      retries: 60
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v2.53.0
    volumes:
      - ./grafana/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana:11.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in .env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/flowshift/dashboards/engines.json
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/flowshift/dashboards:ro
      - grafana:/var/lib/grafana
    depends_on:
      - prometheus
    restart: unless-stopped

volumes:
  gateway:
  redis:
  postgres:
  prometheus:
  grafana:
