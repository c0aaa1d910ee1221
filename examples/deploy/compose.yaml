# Three replicas behind nginx, with Valkey. Edit policy.yaml, and then, in this folder:
#
#   echo "VALKEY_PASSWORD=$(openssl rand -hex 24)" > .env
#   docker compose up --build --detach
name: toolcrib

x-replica: &replica
  build: { context: ../.., dockerfile: examples/deploy/Dockerfile }
  restart: unless-stopped
  # Calls in progress get 10 s to finish, and then the telemetry is sent.
  stop_grace_period: 30s
  environment:
    # With this wall named, toolcrib refuses to start where it does not work, and never falls back to a weaker one.
    TOOLCRIB_WALL: bubblewrap
    VALKEY_URL: redis://:${VALKEY_PASSWORD:?Set it in .env}@valkey:6379
    CONSOLE_SECRET: ${CONSOLE_SECRET:-}
    OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-}
    OTEL_EXPORTER_OTLP_HEADERS: ${OTEL_EXPORTER_OTLP_HEADERS:-}
  volumes:
    - data:/data
    - ./policy.yaml:/etc/toolcrib/policy.yaml:ro
  networks: [front, store]
  depends_on:
    valkey: { condition: service_healthy }
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  # bubblewrap needs no capability and no `privileged`, but Docker's defaults stop it in three ways.
  security_opt:
    - no-new-privileges:true
    # The default filter forbids new user namespaces.
    - seccomp=unconfined
    # The default profile forbids mounts.
    - apparmor=unconfined
    # While parts of /proc are masked, the kernel refuses a sandbox a /proc of its own.
    - systempaths=unconfined

services:
  toolcrib-1:
    <<: *replica
    command: mcp --http 0.0.0.0:8080 --replica toolcrib-1 --advertise toolcrib-1
  toolcrib-2:
    <<: *replica
    command: mcp --http 0.0.0.0:8080 --replica toolcrib-2 --advertise toolcrib-2
  toolcrib-3:
    <<: *replica
    command: mcp --http 0.0.0.0:8080 --replica toolcrib-3 --advertise toolcrib-3

  valkey:
    image: valkey/valkey:9
    restart: unless-stopped
    command: [valkey-server, --appendonly, "yes", --requirepass, "${VALKEY_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${VALKEY_PASSWORD}
    healthcheck:
      test: valkey-cli ping | grep -q PONG
      interval: 5s
    volumes: ["valkey:/data"]
    networks: [store]

  nginx:
    image: nginx:stable
    restart: unless-stopped
    # This is plain HTTP, so only this machine may connect. Set up TLS in listen.conf before you publish it further.
    ports: ["127.0.0.1:8080:8080"]
    volumes:
      - ./nginx.conf:/etc/nginx/nginx.conf:ro
      - ./listen.conf:/etc/nginx/listen.conf:ro
      - ./compose/replicas.conf:/etc/nginx/replicas.conf:ro
    networks: [front]
    # A replica that is replaced may get another address, so nginx restarts with it.
    depends_on:
      toolcrib-1: { condition: service_healthy, restart: true }
      toolcrib-2: { condition: service_healthy, restart: true }
      toolcrib-3: { condition: service_healthy, restart: true }

networks:
  front:
  store: { internal: true }

volumes:
  data:
  valkey:
