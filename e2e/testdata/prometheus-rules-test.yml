# Two programs report the same store, which must make one alert of each kind.
rule_files: [../../env/prometheus-rules.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'bose_script_incidents{job="bose",instance="a",script="order.spl"}', values: 0 0 7 7 7}
      - {series: 'bose_script_incidents{job="bose",instance="b",script="order.spl"}', values: 0 0 7 7 7}
      - {series: 'bose_dispatchers{job="bose",instance="a"}', values: 1 1 0 0 0}
      - {series: 'bose_dispatchers{job="bose",instance="b"}', values: 1 1 0 0 0}
    alert_rule_test:
      - {eval_time: 1m, alertname: BoseIncidents}
      - eval_time: 4m
        alertname: BoseIncidents
        exp_alerts:
          - exp_labels: {job: bose, script: order.spl, severity: warning}
            exp_annotations: {summary: order.spl has 7 open incidents.}
      - eval_time: 4m
        alertname: BoseNoDispatcher
        exp_alerts:
          - exp_labels: {job: bose, severity: critical}
            exp_annotations: {summary: "No dispatcher is alive, so no process moves."}
