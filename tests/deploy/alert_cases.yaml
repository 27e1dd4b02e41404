# Cases for `promtool test rules`. Each checks all the alerts that fire, so an alert that should be quiet fails it too.
rule_files: [../../deploy/prometheus/alerts.yaml]
tests:
  - name: a healthy farm with no quota, a short outage, a restart, and another program that is down
    interval: 1m
    input_series:
      - {series: 'up{instance="other"}', values: 0x60}
      - {series: 'up{instance="a"}', values: 1x57 0 0 0}
      - {series: 'tumble_serving{instance="a"}', values: 1x57 0 0 0}
      - {series: 'tumble_database_up{instance="a"}', values: 1x59 0}
      - {series: 'tumble_stored_bytes{instance="a"}', values: 1000x60}
      - {series: 'tumble_quota_bytes{instance="a"}', values: 0x60}
      - {series: 'tumble_oldest_queued_job_seconds{instance="a"}', values: 2000x60}
      - {series: 'tumble_oldest_queued_job_seconds{instance="b"}', values: 2000x60}
      - {series: 'tumble_leases_expired_total{instance="a"}', values: 3x55 0x4}
      - {series: 'tumble_bakes_put_off_total{instance="a"}', values: 0x50 1x9}
    promql_expr_test:
      - {expr: &firing 'count by (alertname, instance) (ALERTS{alertstate="firing"})', eval_time: 60m, exp_samples: []}

  - name: no server at all
    interval: 1m
    promql_expr_test:
      - {expr: *firing, eval_time: 6m, exp_samples: [{labels: '{alertname="TumbleAbsent"}', value: 1}]}

  - name: one server dies, and another takes its bakes
    interval: 1m
    input_series:
      - {series: 'up{instance="a"}', values: 1x5 0x30}
      - {series: 'tumble_serving{instance="a"}', values: 1x5 stale}
      - {series: 'tumble_serving{instance="b"}', values: 1x35}
      - {series: 'tumble_leases_expired_total{instance="b"}', values: 0x5 2x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 7m, exp_samples: [{labels: '{alertname="TumbleServerLost"}', value: 1}]}
      - expr: *firing
        eval_time: 30m
        exp_samples: [{labels: '{alertname="TumbleServerDown", instance="a"}', value: 1}]

  - name: an outage is one alert, however many servers it stops
    interval: 1m
    input_series:
      - {series: 'tumble_serving{instance="a"}', values: 0x10}
      - {series: 'tumble_serving{instance="b"}', values: 0x10}
      - {series: 'tumble_serving{instance="c"}', values: 0x10}
      - {series: 'tumble_database_up{instance="a"}', values: 0x10}
      - {series: 'tumble_database_up{instance="b"}', values: 0x10}
      - {series: 'tumble_database_up{instance="c"}', values: 1x10}
      - {series: 'tumble_object_store_up{instance="c"}', values: 0x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="TumbleDatabaseAway"}', value: 1}
          - {labels: '{alertname="TumbleObjectStoreAway"}', value: 1}

  - name: a full and slow farm with a bad disk
    interval: 1m
    input_series:
      - {series: 'tumble_serving{instance="a"}', values: 0x40}
      - {series: 'tumble_database_up{instance="a"}', values: 1x40}
      - {series: 'tumble_stored_bytes{instance="a"}', values: 95x40}
      - {series: 'tumble_stored_bytes{instance="b"}', values: 95x40}
      - {series: 'tumble_quota_bytes{instance="a"}', values: 100x40}
      - {series: 'tumble_quota_bytes{instance="b"}', values: 100x40}
      - {series: 'tumble_oldest_queued_job_seconds{instance="a"}', values: 3000+60x40}
      - {series: 'tumble_bakes_put_off_total{instance="a"}', values: 0+1x40}
      - {series: 'tumble_bakes_repaired_total{instance="b"}', values: 0x20 1x19}
    promql_expr_test:
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="TumbleNotServing", instance="a"}', value: 1}
          - {labels: '{alertname="TumbleQuotaNearlyFull"}', value: 1}
          - {labels: '{alertname="TumbleQueueSlow"}', value: 1}
          - {labels: '{alertname="TumbleBakesPutOff", instance="a"}', value: 1}
          - {labels: '{alertname="TumbleBakeDamaged"}', value: 1}
    alert_rule_test:
      - alertname: TumbleQuotaNearlyFull
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Stored bakes fill 95% of the quota.}
