# Run with: promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a healthy cluster raises nothing
    interval: 1m
    input_series:
      - { series: 'ogive_nats_connected{instance="a"}', values: 1+0x60 }
      - { series: 'ogive_storage_full{instance="a"}', values: 0+0x60 }
      - { series: 'ogive_models{instance="a"}', values: 1+0x60 }
      - { series: 'ogive_models_followed{instance="a"}', values: 1+0x60 }
      - { series: 'ogive_requests_total{endpoint="query",code="ok"}', values: 0+600x60 }
      - { series: 'ogive_requests_total{endpoint="query",code="bad_request"}', values: 0+60x60 }
      - { series: 'ogive_window_rows{model="m"}', values: 5000+0x60 }
      - { series: 'ogive_score_coverage{model="m",target="y",level="0.9"}', values: 0.89+0x60 }
      - { series: 'ogive_score_coverage{model="m",target="y",level="0.5"}', values: 0.5+0x60 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 60m, exp_samples: [] }

  - name: a failing one raises each alert
    interval: 1m
    input_series:
      - { series: 'ogive_nats_connected{instance="a"}', values: 0+0x60 }
      - { series: 'ogive_storage_full{instance="a"}', values: 1+0x60 }
      - { series: 'ogive_models{instance="a"}', values: 2+0x60 }
      - { series: 'ogive_models_followed{instance="a"}', values: 1+0x60 }
      - { series: 'ogive_requests_total{endpoint="query",code="ok"}', values: 0+600x60 }
      - { series: 'ogive_requests_total{endpoint="query",code="overloaded"}', values: 0+60x60 }
      - { series: 'ogive_stream_bytes{model="m"}', values: 99+0x60 }
      - { series: 'ogive_stream_limit_bytes{model="m"}', values: 100+0x60 }
      - { series: 'ogive_pending_messages{model="m"}', values: 2000+100x60 }
      - { series: 'ogive_rows_accepted_total{model="m"}', values: 0+100x60 }
      - { series: 'ogive_rows_rejected_total{model="m"}', values: 0+100x60 }
      - { series: 'ogive_model_failing{model="m"}', values: 1+0x60 }
      - { series: 'ogive_model_held{model="m"}', values: 1+0x60 }
      - { series: 'ogive_window_rows{model="m"}', values: 5000+0x60 }
      - { series: 'ogive_score_coverage{model="m",target="y",level="0.9"}', values: 0.7+0x60 }
    promql_expr_test:
      # The hold has not yet lasted a day.
      - expr: count by (alertstate) (ALERTS)
        eval_time: 60m
        exp_samples:
          - { labels: '{alertstate="firing"}', value: 10 }
          - { labels: '{alertstate="pending"}', value: 1 }
