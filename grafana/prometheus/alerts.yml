# Two engines are compared only where each has done enough for a share to mean something.
groups:
  - name: flowshift-engines
    rules:
      - record: engine:flow_request_errors:ratio10m
        expr: |
          sum by (engine) (increase(flow_request_errors_total[10m]))
            / (sum by (engine) (increase(flow_requests_total[10m])) >= 100)

      - record: engine:flow_instance_cancelled:ratio1h
        expr: |
          sum by (engine) (increase(flow_instance_total{status="cancelled"}[1h]))
            / (sum by (engine) (increase(flow_instance_total{status!="started"}[1h])) >= 100)

      - record: engine_route:flow_request_duration_seconds:mean10m
        expr: |
          sum by (engine, route) (increase(flow_request_duration_seconds_sum[10m]))
            / (sum by (engine, route) (increase(flow_request_duration_seconds_count[10m])) >= 100)

      - alert: FlowshiftErrorRatesApart
        expr: |
          abs(engine:flow_request_errors:ratio10m{engine="light"}
            - on () engine:flow_request_errors:ratio10m{engine="flowable"}) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The engines' shares of 5xx answers are {{ $value | humanizePercentage }} apart.

      - alert: FlowshiftOutcomesApart
        expr: |
          abs(engine:flow_instance_cancelled:ratio1h{engine="light"}
            - on () engine:flow_instance_cancelled:ratio1h{engine="flowable"}) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The engines' shares of cancelled instances are {{ $value | humanizePercentage }} apart.

      - alert: FlowshiftNativeSlower
        expr: |
          engine_route:flow_request_duration_seconds:mean10m{engine="light", route!="other"}
            > on (route) engine_route:flow_request_duration_seconds:mean10m{engine="flowable"}
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The native engine is slower than Flowable at {{ $labels.route }}.

      - alert: FlowshiftDivergence
        expr: sum(increase(flow_shadow_comparisons_total{outcome="divergence"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The shadow found a difference between the engines. `flowshift report` names it.

      # An open breaker turns half-open every few seconds to try again.
      - alert: FlowshiftBreakerOpen
        expr: max_over_time(flow_breaker_state[2m]) > 0
        labels: {severity: critical}
        annotations:
          summary: Native calls are failing, so {{ $labels.instance }} starts new instances on Flowable.

  - name: flowshift-operations
    rules:
      - alert: FlowshiftDeadLetters
        expr: max(flow_dead_letters) > 0
        labels: {severity: warning}
        annotations:
          summary: "Jobs or callbacks that have run out of attempts: {{ $value }}."

      - alert: FlowshiftCallbackHostDown
        expr: max by (host) (flow_callback_breaker_open) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Callbacks to {{ $labels.host }} keep failing, and their flows are waiting.

      - alert: FlowshiftJobsOverdue
        expr: max(flow_job_backlog) + max(flow_callback_backlog) > 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Jobs and callbacks that are due and have not run: {{ $value }}."

      - alert: FlowshiftRedisNearlyFull
        expr: max(flow_store_memory_ratio) > 0.7
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Redis uses {{ $value | humanizePercentage }} of its memory. Native starts stop at 80%.

      - alert: FlowshiftRedisDown
        expr: flow_store_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach Redis."

      - alert: FlowshiftArchiveDown
        expr: flow_archive_up == 0 and flow_store_up == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reach the archive, so history requests fail."

      - alert: FlowshiftDown
        expr: up{job="flowshift"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."
