# promtool test rules grafana/prometheus/alerts.test.yml
rule_files:
  - alerts.yml

tests:
  - name: the native engine fails more
    interval: 1m
    input_series:
      - {series: 'flow_requests_total{engine="light"}', values: 0+100x30}
      - {series: 'flow_requests_total{engine="flowable"}', values: 0+100x30}
      - {series: 'flow_request_errors_total{engine="light"}', values: 0+7x30}
      - {series: 'flow_request_errors_total{engine="flowable"}', values: 0+1x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: FlowshiftErrorRatesApart
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "The engines' shares of 5xx answers are 6% apart."}

  - name: Flowable fails more
    interval: 1m
    input_series:
      - {series: 'flow_requests_total{engine="light"}', values: 0+100x30}
      - {series: 'flow_requests_total{engine="flowable"}', values: 0+100x30}
      - {series: 'flow_request_errors_total{engine="light"}', values: 0+0x30}
      - {series: 'flow_request_errors_total{engine="flowable"}', values: 0+10x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: FlowshiftErrorRatesApart
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "The engines' shares of 5xx answers are 10% apart."}

  - name: error rates within 5%
    interval: 1m
    input_series:
      - {series: 'flow_requests_total{engine="light"}', values: 0+100x30}
      - {series: 'flow_requests_total{engine="flowable"}', values: 0+100x30}
      - {series: 'flow_request_errors_total{engine="light"}', values: 0+14x30}
      - {series: 'flow_request_errors_total{engine="flowable"}', values: 0+10x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: FlowshiftErrorRatesApart}

  - name: too few native requests to judge
    interval: 1m
    input_series:
      - {series: 'flow_requests_total{engine="light"}', values: 0+2x30}
      - {series: 'flow_requests_total{engine="flowable"}', values: 0+100x30}
      - {series: 'flow_request_errors_total{engine="light"}', values: 0+1x30}
      - {series: 'flow_request_errors_total{engine="flowable"}', values: 0+0x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: FlowshiftErrorRatesApart}

  - name: more native instances are cancelled, while the shadow follows a sample
    interval: 1m
    input_series:
      - {series: 'flow_instance_total{engine="light", status="completed"}', values: 0+88x60}
      - {series: 'flow_instance_total{engine="light", status="cancelled"}', values: 0+12x60}
      - {series: 'flow_instance_total{engine="flowable", status="completed"}', values: 0+98x60}
      - {series: 'flow_instance_total{engine="flowable", status="cancelled"}', values: 0+2x60}
      - {series: 'flow_instance_total{engine="flowable", status="started"}', values: 0+900x60}
    alert_rule_test:
      - eval_time: 40m
        alertname: FlowshiftOutcomesApart
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The engines' shares of cancelled instances are 10% apart."}

  - name: outcomes within 5%
    interval: 1m
    input_series:
      - {series: 'flow_instance_total{engine="light", status="completed"}', values: 0+94x60}
      - {series: 'flow_instance_total{engine="light", status="cancelled"}', values: 0+6x60}
      - {series: 'flow_instance_total{engine="flowable", status="completed"}', values: 0+98x60}
      - {series: 'flow_instance_total{engine="flowable", status="cancelled"}', values: 0+2x60}
      - {series: 'flow_instance_total{engine="flowable", status="started"}', values: 0+900x60}
    alert_rule_test:
      - {eval_time: 40m, alertname: FlowshiftOutcomesApart}

  - name: one endpoint is slower, one quicker, and one seldom used
    interval: 1m
    input_series:
      - {series: 'flow_request_duration_seconds_sum{engine="light", route="slow"}', values: 0+3x30}
      - {series: 'flow_request_duration_seconds_count{engine="light", route="slow"}', values: 0+100x30}
      - {series: 'flow_request_duration_seconds_sum{engine="flowable", route="slow"}', values: 0+2x30}
      - {series: 'flow_request_duration_seconds_count{engine="flowable", route="slow"}', values: 0+100x30}
      - {series: 'flow_request_duration_seconds_sum{engine="light", route="quick"}', values: 0+1x30}
      - {series: 'flow_request_duration_seconds_count{engine="light", route="quick"}', values: 0+100x30}
      - {series: 'flow_request_duration_seconds_sum{engine="flowable", route="quick"}', values: 0+2x30}
      - {series: 'flow_request_duration_seconds_count{engine="flowable", route="quick"}', values: 0+100x30}
      - {series: 'flow_request_duration_seconds_sum{engine="light", route="rare"}', values: 0+9x30}
      - {series: 'flow_request_duration_seconds_count{engine="light", route="rare"}', values: 0+2x30}
      - {series: 'flow_request_duration_seconds_sum{engine="flowable", route="rare"}', values: 0+1x30}
      - {series: 'flow_request_duration_seconds_count{engine="flowable", route="rare"}', values: 0+2x30}
    alert_rule_test:
      - {eval_time: 5m, alertname: FlowshiftNativeSlower}
      - eval_time: 20m
        alertname: FlowshiftNativeSlower
        exp_alerts:
          - exp_labels: {severity: warning, route: slow}
            exp_annotations: {summary: "The native engine is slower than Flowable at slow."}

  - name: a single divergence
    interval: 1m
    input_series:
      - {series: 'flow_shadow_comparisons_total{outcome="divergence"}', values: 0x5 1x30}
      - {series: 'flow_shadow_comparisons_total{outcome="unverified"}', values: 0+5x35}
    alert_rule_test:
      - {eval_time: 4m, alertname: FlowshiftDivergence}
      - eval_time: 7m
        alertname: FlowshiftDivergence
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The shadow found a difference between the engines. `flowshift report` names it."}
      - {eval_time: 30m, alertname: FlowshiftDivergence}

  - name: the breaker opens, tries again and closes
    interval: 1m
    input_series:
      - {series: 'flow_breaker_state{instance="a"}', values: 0 0 2 1 2 0x10}
    alert_rule_test:
      - {eval_time: 1m, alertname: FlowshiftBreakerOpen}
      - eval_time: 3m
        alertname: FlowshiftBreakerOpen
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: "Native calls are failing, so a starts new instances on Flowable."}
      - {eval_time: 10m, alertname: FlowshiftBreakerOpen}

  - name: two processes report the same dead letters
    interval: 1m
    input_series:
      - {series: 'flow_dead_letters{instance="a"}', values: 0 3 0}
      - {series: 'flow_dead_letters{instance="b"}', values: 0 3 0}
    alert_rule_test:
      - eval_time: 1m
        alertname: FlowshiftDeadLetters
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Jobs or callbacks that have run out of attempts: 3."}
      - {eval_time: 2m, alertname: FlowshiftDeadLetters}

  - name: a callback host stays down, and its callbacks pile up
    interval: 1m
    input_series:
      - {series: 'flow_callback_breaker_open{host="pay:443"}', values: 0 1x30}
      - {series: 'flow_job_backlog', values: 0x30}
      - {series: 'flow_callback_backlog', values: 0+50x30}
    alert_rule_test:
      - {eval_time: 2m, alertname: FlowshiftCallbackHostDown}
      - eval_time: 4m
        alertname: FlowshiftCallbackHostDown
        exp_alerts:
          - exp_labels: {severity: warning, host: "pay:443"}
            exp_annotations: {summary: "Callbacks to pay:443 keep failing, and their flows are waiting."}
      - {eval_time: 10m, alertname: FlowshiftJobsOverdue}
      - eval_time: 20m
        alertname: FlowshiftJobsOverdue
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Jobs and callbacks that are due and have not run: 1000."}

  - name: Redis fills up
    interval: 1m
    input_series:
      - {series: 'flow_store_memory_ratio', values: 0.69x5 0.75x5}
    alert_rule_test:
      - {eval_time: 5m, alertname: FlowshiftRedisNearlyFull}
      - eval_time: 9m
        alertname: FlowshiftRedisNearlyFull
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Redis uses 75% of its memory. Native starts stop at 80%."}

  - name: Redis is lost, and then only the archive
    interval: 1m
    input_series:
      - {series: 'flow_store_up{instance="a"}', values: 1 0x9 1x9}
      - {series: 'flow_archive_up{instance="a"}', values: 1 0x19}
    alert_rule_test:
      - {eval_time: 0m, alertname: FlowshiftRedisDown}
      - eval_time: 3m
        alertname: FlowshiftRedisDown
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: "a cannot reach Redis."}
      - {eval_time: 9m, alertname: FlowshiftArchiveDown}
      - eval_time: 18m
        alertname: FlowshiftArchiveDown
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "a cannot reach the archive, so history requests fail."}

  - name: a gateway is gone
    interval: 1m
    input_series:
      - {series: 'up{job="flowshift", instance="a"}', values: 1 0x5}
      - {series: 'up{job="other"}', values: 0x6}
    alert_rule_test:
      - {eval_time: 0m, alertname: FlowshiftDown}
      - eval_time: 3m
        alertname: FlowshiftDown
        exp_alerts:
          - exp_labels: {severity: critical, job: flowshift, instance: a}
            exp_annotations: {summary: "a cannot be scraped."}
