# A whole farm on one machine. It needs two secrets in a file named .env beside this one; see
# docs/operations/deployment.md. The servers and Prometheus ask for no credentials, so they are published on loopback.
name: tumble

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: tumble
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?put a random one in deploy/compose/.env}

x-server: &server
  image: tumble
  pull_policy: never  # The first server builds it.
  environment:
    <<: *s3-keys
    AWS_ENDPOINT_URL: http://store:8333
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?put a random one in deploy/compose/.env}
    TUMBLE_SERVER_DATABASE: postgres://tumble@database:5432/tumble
    TUMBLE_SERVER_OBJECT_STORE: s3://tumble/farm
    TUMBLE_SERVER_QUOTA: 100G
    TUMBLE_SERVER_ALLOW_INSECURE: "1"
    TUMBLE_SERVER_METRICS_LISTEN: 0.0.0.0:9464
    TUMBLE_SERVER_PUBLIC_METRICS: "1"
  depends_on:
    database: {condition: service_healthy}
    bucket: {condition: service_completed_successfully}
  restart: unless-stopped
  # Leaves time for --drain-seconds and a final checkpoint.
  stop_grace_period: 35s

services:
  server-1:
    <<: *server
    build: ../..
    ports: ["127.0.0.1:50051:50051"]
  server-2:
    <<: *server
    ports: ["127.0.0.1:50052:50051"]
  server-3:
    <<: *server
    ports: ["127.0.0.1:50053:50051"]

  database:
    image: postgres:15
    environment:
      POSTGRES_USER: tumble
      POSTGRES_DB: tumble
      POSTGRES_PASSWORD: *password
    healthcheck:  # It asks over TCP, which stays closed while the image sets the database up.
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=tumble]
      interval: 2s
      retries: 60
    volumes:
      - database:/var/lib/postgresql/data
    restart: unless-stopped

  store:
    image: &seaweedfs chrislusf/seaweedfs:4.09
    # Only the S3 gateway checks credentials, so the other parts stay on the container's loopback.
    command:
      - server
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.peers=none
      - -master.telemetry=false
      - -master.volumePreallocate=false
      - -volume.max=1000
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.iam=false
      - -s3.port.iceberg=0
    environment: *s3-keys
    volumes:
      - store:/data
    restart: unless-stopped

  # Makes the bucket, unless it exists.
  bucket:
    image: *seaweedfs
    environment: *s3-keys
    entrypoint:
      - sh
      - -c
      - |
        s3() {
          echo "user = $$AWS_ACCESS_KEY_ID:$$AWS_SECRET_ACCESS_KEY" |
            curl --config - --fail --silent --show-error --noproxy '*' --aws-sigv4 aws:amz:us-east-1:s3 \
              --header 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "$$@" http://store:8333/tumble
        }
        for attempt in $$(seq 60); do
          if s3 --head || s3 --request PUT; then exit 0; fi
          sleep 1
        done
        exit 1
    depends_on: [store]

  prometheus:
    image: prom/prometheus:v2.53.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - metrics:/prometheus
    restart: unless-stopped

volumes:
  database:
  store:
  metrics:
