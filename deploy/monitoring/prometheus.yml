# Scrapes a kilnd that `kiln secure` has set up. Make the folder of credentials with:
#   kiln token create prometheus --role read --all-titles --out /etc/prometheus/kiln
#   chown -R prometheus /etc/prometheus/kiln
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # The alerts know the job by this name.
  - job_name: kiln
    scheme: https
    authorization:
      credentials_file: kiln/token
    tls_config:
      ca_file: kiln/ca.crt
    static_configs:
      - targets: ["localhost:7001"]
