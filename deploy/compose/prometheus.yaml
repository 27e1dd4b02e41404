rule_files: [alerts.yaml]
scrape_configs:
  - job_name: tumble
    scrape_interval: 5s
    static_configs:
      - targets: [server-1:9464, server-2:9464, server-3:9464]
