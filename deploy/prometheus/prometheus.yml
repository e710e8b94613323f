global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: ogive
    authorization:
      credentials_file: /run/secrets/ogive_http_token
    # Compose gives the service's name one address for each replica.
    dns_sd_configs:
      - names: [ogive]
        type: A
        port: 8420
