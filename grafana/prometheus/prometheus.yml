global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: flowshift
    static_configs:
      # Each gateway's --admin address, and each worker's --metrics address.
      - targets: ["gateway:9090"]
