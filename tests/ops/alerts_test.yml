# For `promtool test rules`. Each alert fires for the instance or title called "ill", and stays
# quiet for one that is just healthy.
rule_files: [../../deploy/monitoring/alerts.yml]
evaluation_interval: 5m

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="kiln", instance="ill"}', values: 0x100}
      - {series: 'up{job="kiln", instance="well"}', values: 1x100}
      - {series: 'kiln_ready{instance="ill"}', values: 0x100}
      - {series: 'kiln_ready{instance="well"}', values: 1x88 0 0 0 1x10}
      - {series: 'kiln_calls_total{instance="ill", code="ok"}', values: 0+9x100}
      - {series: 'kiln_calls_total{instance="ill", code="unavailable"}', values: 0+1x100}
      - {series: 'kiln_calls_total{instance="well", code="not_found"}', values: 0+99x100}
      - {series: 'kiln_calls_total{instance="well", code="internal"}', values: 0+1x100}
      - {series: 'kiln_compiles_total{instance="ill", outcome="error"}', values: 0x85 1x15}
      - {series: 'kiln_compiles_total{instance="well", outcome="error"}', values: 3x100}
      - {series: 'kiln_compiles_total{instance="well", outcome="invalid"}', values: 0+1x100}
      - {series: 'kiln_store_bytes{instance="ill"}', values: 21e9x100}
      - {series: 'kiln_store_bytes{instance="well"}', values: 19e9x100}
      - {series: 'kiln_store_bytes{instance="filling"}', values: 1e9x100}
      - {series: 'kiln_store_limit_bytes{instance="ill"}', values: 20e9x100}
      - {series: 'kiln_store_limit_bytes{instance="well"}', values: 20e9x100}
      - {series: 'kiln_store_limit_bytes{instance="filling"}', values: 20e9x100}
      - {series: 'kiln_disk_free_bytes{instance="ill"}', values: 5e8x100}
      - {series: 'kiln_disk_free_bytes{instance="well"}', values: 14e9-1e8x100}
      - {series: 'kiln_disk_free_bytes{instance="filling"}', values: 14e9-1e8x100}
      - {series: 'kiln_device_lookups_total{title="ill", result="hit"}', values: 0+80x100}
      - {series: 'kiln_device_lookups_total{title="ill", result="miss"}', values: 0+20x100}
      - {series: 'kiln_device_lookups_total{title="well", result="hit"}', values: 0+95x100}
      - {series: 'kiln_device_lookups_total{title="well", result="miss"}', values: 0+5x100}
      - {series: 'kiln_device_lookups_total{title="quiet", result="hit"}', values: 0x100}
      - {series: 'kiln_device_lookups_total{title="quiet", result="miss"}', values: 0+1x100}
      - {series: 'kiln_queue_jobs', values: 40x100}
      - {series: 'kiln_queue_wait_seconds_count', values: 0+1x100}
      - {series: 'kiln_queue_wait_seconds_bucket{le="60"}', values: 0x100}
      - {series: 'kiln_queue_wait_seconds_bucket{le="300"}', values: 0+1x100}
      - {series: 'kiln_queue_wait_seconds_bucket{le="+Inf"}', values: 0+1x100}
    promql_expr_test:
      - expr: count by (alertname, instance, title) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - {labels: '{alertname="KilnDown", instance="ill"}', value: 1}
          - {labels: '{alertname="KilnNotReady", instance="ill"}', value: 1}
          - {labels: '{alertname="KilnCallsFailing", instance="ill"}', value: 1}
          - {labels: '{alertname="KilnCompilerErrors", instance="ill"}', value: 1}
          - {labels: '{alertname="KilnStoreOverLimit", instance="ill"}', value: 1}
          - {labels: '{alertname="KilnDiskLow", instance="ill"}', value: 1}
          - {labels: '{alertname="KilnDiskLow", instance="filling"}', value: 1}
          - {labels: '{alertname="KilnDeviceHitRateLow", title="ill"}', value: 1}
          - {labels: '{alertname="KilnQueueSlow"}', value: 1}
    alert_rule_test:
      - alertname: KilnDeviceHitRateLow
        eval_time: 90m
        exp_alerts:
          - exp_labels: {severity: warning, title: ill}
            exp_annotations: {summary: Devices find only 80% of the shaders of ill.}

  # No kilnd is scraped at all, and a queue has stopped.
  - interval: 5m
    input_series:
      - {series: 'kiln_queue_jobs', values: 3x900}
      - {series: 'kiln_queue_wait_seconds_count', values: 7x900}
      - {series: 'kiln_devices{instance="a", title="ill", state="behind"}', values: 6x900}
      - {series: 'kiln_devices{instance="a", title="ill", state="current"}', values: 4x900}
      - {series: 'kiln_devices{instance="b", title="ill", state="behind"}', values: 6x900}
      - {series: 'kiln_devices{instance="b", title="ill", state="current"}', values: 4x900}
      - {series: 'kiln_devices{instance="a", title="well", state="behind"}', values: 4x900}
      - {series: 'kiln_devices{instance="a", title="well", state="current"}', values: 6x900}
    promql_expr_test:
      - expr: count by (alertname, title) (ALERTS{alertstate="firing"})
        eval_time: 73h
        exp_samples:
          - {labels: '{alertname="KilnDown"}', value: 1}
          - {labels: '{alertname="KilnQueueStuck"}', value: 1}
          - {labels: '{alertname="KilnRolloutStalled", title="ill"}', value: 1}
