groups:
  - name: ogive
    rules:
      - alert: OgiveDown
        expr: absent(ogive_nats_connected == 1)
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No ogive process is connected to NATS, so no query is answered.

      - alert: OgiveDisconnected
        expr: ogive_nats_connected == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has lost its connection to NATS."

      - alert: OgiveModelsUnfollowed
        expr: sum(ogive_models_followed) < max(ogive_models)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Some models' rows are not being read. Check that a process has the ingest role.

      - alert: OgiveQueriesFailing
        expr: >
          sum(rate(ogive_requests_total{endpoint="query", code=~"overloaded|internal"}[5m]))
          / sum(rate(ogive_requests_total{endpoint="query"}[5m])) > 0.01
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value | humanizePercentage }} of queries are refused. If they are overloaded, add processes."

      - alert: OgiveStorageFull
        expr: max(ogive_storage_full) == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: JetStream's disk or account is full, so rows are refused. Free some space, or delete a model.

      - alert: OgiveStreamFilling
        expr: ogive_stream_bytes / ogive_stream_limit_bytes > 0.9
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The stream of {{ $labels.model }} is nearly full, and will refuse producers. Raise --max-backlog or NATS's storage."

      - alert: OgiveIngestBehind
        expr: ogive_pending_messages > 1000 and deriv(ogive_pending_messages[10m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Rows of {{ $labels.model }} arrive faster than they are read."

      - alert: OgiveRowsRejected
        expr: >
          rate(ogive_rows_rejected_total[15m])
          / (rate(ogive_rows_rejected_total[15m]) + rate(ogive_rows_accepted_total[15m])) > 0.1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the rows of {{ $labels.model }} are rejected. Its rejected events give the causes."

      - alert: OgiveRefitsFailing
        expr: ogive_model_failing == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Refits of {{ $labels.model }} fail, and its last model is still served. ogive info gives the cause."

      - alert: OgiveRollbackHeld
        expr: ogive_model_held == 1
        for: 1d
        labels: { severity: info }
        annotations:
          summary: "{{ $labels.model }} has not been refitted since a rollback a day ago. ogive rollback --release ends the hold."

      # With fewer rows the coverage is too noisy to judge.
      - alert: OgiveMiscalibrated
        expr: ogive_score_coverage{level="0.9"} < 0.8 and on (model) ogive_window_rows > 1000
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "The 90% intervals of {{ $labels.model }} cover only {{ $value | humanizePercentage }} of {{ $labels.target }}."
