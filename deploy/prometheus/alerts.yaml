# Alert rules for one server or a farm. docs/operations/monitoring.md says what to do about each.
# All the servers of a farm report the same queue and store, so those rules take the maximum.
groups:
  - name: tumble
    rules:
      - alert: TumbleAbsent
        expr: absent(tumble_serving)
        for: 5m
        labels: {severity: critical}
        annotations: {summary: No Tumble server is reporting metrics.}

      # The second half picks Tumble's targets, whatever their scrape job is called.
      - alert: TumbleServerDown
        expr: up == 0 and on (job, instance) last_over_time(tumble_serving[1d])
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} does not answer."}

      - alert: TumbleDatabaseAway
        expr: min by (namespace, job) (tumble_database_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: A server cannot reach the database.}

      - alert: TumbleObjectStoreAway
        expr: min by (namespace, job) (tumble_object_store_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: A server cannot reach the object store.}

      - alert: TumbleNotServing
        expr: tumble_serving == 0 unless tumble_database_up == 0 unless tumble_object_store_up == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} is not accepting work."}

      - alert: TumbleQueueSlow
        expr: max by (namespace, job) (tumble_oldest_queued_job_seconds) > 3600
        for: 10m
        labels: {severity: warning}
        annotations: {summary: A job has been queued for over an hour.}

      - alert: TumbleQuotaNearlyFull
        expr: max by (namespace, job) (tumble_stored_bytes / (tumble_quota_bytes > 0)) > 0.9
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Stored bakes fill {{ $value | humanizePercentage }} of the quota."}

      - alert: TumbleServerLost
        expr: sum by (namespace, job) (increase(tumble_leases_expired_total[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: A server died or froze while it was baking.}

      - alert: TumbleBakesPutOff
        expr: increase(tumble_bakes_put_off_total[15m]) > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} keeps putting bakes off for want of memory or disk."}

      - alert: TumbleBakeDamaged
        expr: sum by (namespace, job) (increase(tumble_bakes_repaired_total[1h])) > 0
        labels: {severity: warning}
        annotations: {summary: A stored bake was found damaged.}
