# Alert rules for Stanchion's metrics. Copy this file, and name it under rule_files in prometheus.yml.
#
# In each `X > 0 unless X offset 5m`, Prometheus has not seen the series at 0, so increase() alone would miss its
# first events. That happens through OpenTelemetry, or when the scrape that showed the 0 was lost.
groups:
  - name: stanchion
    rules:
      - alert: StanchionTimeouts
        expr: >-
          increase(stanchion_timeouts_total[5m]) > 0
          or (stanchion_timeouts_total > 0 unless stanchion_timeouts_total offset 5m)
        labels:
          severity: warning
        annotations:
          summary: 'Code ran over its time budget on {{ $labels.instance }}'
          description: Run stanchion report on the event log to see the code and its requests.
      - alert: StanchionDenials
        expr: >-
          increase(stanchion_denials_total[5m]) > 0
          or (stanchion_denials_total > 0 unless stanchion_denials_total offset 5m)
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.package }} was denied {{ $labels.permission }} on {{ $labels.instance }}'
          description: Either the package is under attack or the policy lacks a grant. The event log names the resource.
      - alert: StanchionCrashes
        expr: >-
          increase(stanchion_crashes_total[5m]) > 0
          or (stanchion_crashes_total > 0 unless stanchion_crashes_total offset 5m)
        labels:
          severity: warning
        annotations:
          summary: 'An uncaught error failed a request on {{ $labels.instance }}'
          description: The event log has its stack.
      - alert: StanchionMemoryErrors
        expr: >-
          increase(stanchion_memory_errors_total[5m]) > 0
          or (stanchion_memory_errors_total > 0 unless stanchion_memory_errors_total offset 5m)
        labels:
          severity: warning
        annotations:
          summary: 'Code was stopped for taking too much memory on {{ $labels.instance }}'
          description: The event log names the code and its request.
      - alert: StanchionMemoryLeak
        expr: >-
          increase(stanchion_memory_leaks_total[5m]) > 0
          or (stanchion_memory_leaks_total > 0 unless stanchion_memory_leaks_total offset 5m)
        labels:
          severity: critical
        annotations:
          summary: 'Memory ran short with no request to blame on {{ $labels.instance }}'
          description: The process may soon run out. Look for a leak, or raise its limit.
      - alert: StanchionWarnings
        expr: >-
          increase(stanchion_warnings_total[5m]) > 0
          or (stanchion_warnings_total > 0 unless stanchion_warnings_total offset 5m)
        labels:
          severity: info
        annotations:
          summary: '{{ $labels.code }} on {{ $labels.instance }}'
          description: A protection is missing or weakened. The log gives the remedy.
      - alert: StanchionStoreDown
        expr: stanchion_store_up == 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.instance }} cannot share its bans'
          description: Bans stay local until the store is back. The log gives the cause.
