# Prometheus's alert rules for Kiln. docs/operator/monitoring.md says what to do about each.
groups:
  - name: kiln
    rules:
      - alert: KilnDown
        expr: up{job="kiln"} == 0 or absent(up{job="kiln"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus cannot scrape kilnd.

      - alert: KilnNotReady
        expr: kiln_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach NATS or its bucket."

      - alert: KilnCallsFailing
        expr: |
          sum by (instance) (rate(kiln_calls_total{code=~"unavailable|internal|data_loss|unknown"}[10m]))
            / sum by (instance) (rate(kiln_calls_total[10m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls to {{ $labels.instance }} fail."

      - alert: KilnQueueStuck
        # Longer than any compile may take by default.
        expr: max(kiln_queue_jobs) > 0 and sum(increase(kiln_queue_wait_seconds_count[10m])) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} jobs wait, and none has started for ten minutes."

      - alert: KilnQueueSlow
        expr: histogram_quantile(0.5, sum by (le) (rate(kiln_queue_wait_seconds_bucket[15m]))) > 60
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: For an hour, most jobs have waited over a minute for a worker.

      - alert: KilnCompilerErrors
        expr: sum by (instance) (increase(kiln_compiles_total{outcome="error"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A worker of {{ $labels.instance }} has crashed or failed to start."

      - alert: KilnDiskLow
        # The store may still grow to its limit, and compaction needs room besides.
        expr: |
          kiln_disk_free_bytes < 1e9
            or kiln_disk_free_bytes < kiln_store_limit_bytes - kiln_store_bytes
              and predict_linear(kiln_disk_free_bytes[1h], 6 * 3600) < 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The disk of {{ $labels.instance }} has {{ $value | humanize }}B left."

      - alert: KilnStoreOverLimit
        expr: kiln_store_bytes > kiln_store_limit_bytes
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Collection cannot bring the store of {{ $labels.instance }} under its limit."

      - alert: KilnDeviceHitRateLow
        expr: |
          sum by (title) (increase(kiln_device_lookups_total{result="hit"}[1h]))
            / sum by (title) (increase(kiln_device_lookups_total[1h])) < 0.9
            and sum by (title) (increase(kiln_device_lookups_total[1h])) > 1000
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Devices find only {{ $value | humanizePercentage }} of the shaders of {{ $labels.title }}."

      - alert: KilnRolloutStalled
        # Every front end reports the whole fleet.
        expr: |
          max by (title) (kiln_devices{state="behind"})
            / sum by (title) (max by (title, state) (kiln_devices)) > 0.5
        for: 3d
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the devices of {{ $labels.title }} lack their channel's release."
