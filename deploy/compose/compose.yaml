name: tumble

# Neither service requires credentials, so their ports are published on loopback only.
services:
  tumble:
    build: ../..
    image: tumble
    environment:
      TUMBLE_SERVER_ALLOW_INSECURE: "1"
      TUMBLE_SERVER_METRICS_LISTEN: 0.0.0.0:9464
      TUMBLE_SERVER_PUBLIC_METRICS: "1"
    ports:
      - 127.0.0.1:50051:50051
    volumes:
      - data:/data
    restart: unless-stopped
    # Leaves time for --drain-seconds and a final checkpoint.
    stop_grace_period: 35s

  prometheus:
    image: prom/prometheus:v2.53.0
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - metrics:/prometheus
    restart: unless-stopped

volumes:
  data:
  metrics:
