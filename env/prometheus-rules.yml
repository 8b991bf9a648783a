# Alerting rules for Prometheus. List this file under rule_files, and scrape BOSE under the job name "bose".
# Every program reports the same gauges, since they describe the store. So the rules take the largest.
groups:
  - name: bose
    rules:
      - alert: BoseNotScraped
        expr: absent(up{job="bose"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No program of BOSE answers Prometheus.
      - alert: BoseStoreDown
        expr: bose_store_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot read its store."
      - alert: BoseNoDispatcher
        expr: max by (job) (bose_dispatchers) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No dispatcher is alive, so no process moves.
      - alert: BoseIncidents
        expr: max by (job, script) (bose_script_incidents) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.script }} has {{ $value }} open incidents."
      - alert: BoseTriggersFail
        expr: max by (job) (delta(bose_triggers{state="failed"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Triggers have failed without an incident. bose status lists them.
      - alert: BoseQueueLags
        expr: max by (job) (bose_queue_lag_seconds) > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The oldest due trigger has waited for {{ $value | humanizeDuration }}."
      - alert: BoseCallQueueLags
        expr: max by (job, queue) (bose_call_queue_lag_seconds) > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The oldest call of {{ $labels.queue }} has waited for {{ $value | humanizeDuration }}."
      - alert: BoseCommitsAreSlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(bose_commit_duration_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One commit in a hundred takes more than a second. Look at the database.
