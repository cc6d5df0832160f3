# Members' series need the labels namespace, ensemble and pod. docs/monitoring.md has a runbook entry for each alert.
groups:
- name: zkensemble
  rules:
  - alert: ZKEnsembleNoLeader
    # The operator speaks for members that cannot be scraped, and the members for an operator that is away or cut off.
    expr: |
      max by (namespace, ensemble) (zkensemble_available) == 0
        and max by (namespace, ensemble) (zkensemble_voters_wanted) > 0
        unless max by (namespace, ensemble) (zkpeer_serving) == 1
      or
      max by (namespace, ensemble) (zkpeer_serving) == 0
    for: 1m
    labels: {severity: critical}
    annotations:
      summary: "{{ $labels.namespace }}/{{ $labels.ensemble }} has no leader."
  - alert: ZKEnsembleNoFailureTolerated
    expr: |
      max by (namespace, ensemble) (zkensemble_failures_tolerated) == 0
      and max by (namespace, ensemble) (zkensemble_voters_wanted) > 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.namespace }}/{{ $labels.ensemble }} may not survive the loss of a node."
  - alert: ZKEnsembleFrequentElections
    expr: |
      max by (namespace, ensemble) (max_over_time(zkpeer_epoch[30m]))
      - min by (namespace, ensemble) (min_over_time((zkpeer_epoch and zkpeer_leader == 1)[30m:1m])) > 4
    labels: {severity: warning}
    annotations:
      summary: "{{ $labels.namespace }}/{{ $labels.ensemble }} has had {{ $value }} elections in half an hour."
  - alert: ZKEnsembleSlowSyncs
    expr: |
      histogram_quantile(0.99, sum by (namespace, ensemble, pod, le) (rate(zkpeer_disk_sync_duration_seconds_bucket[5m]))) > 0.25
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: "The disk of {{ $labels.namespace }}/{{ $labels.pod }} is slow to sync."
  - alert: ZKEnsembleDiskFilling
    expr: |
      zkpeer_volume_free_bytes / zkpeer_volume_size_bytes < 0.15
      or
      zkpeer_volume_free_bytes / zkpeer_volume_size_bytes < 0.4 and predict_linear(zkpeer_volume_free_bytes[1h], 6 * 3600) < 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: "The {{ $labels.volume }} volume of {{ $labels.namespace }}/{{ $labels.pod }} is filling up."
  - alert: ZKEnsembleBackupOld
    expr: max by (namespace, ensemble) (zkensemble_backup_due_timestamp_seconds) < time()
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: "A scheduled backup of {{ $labels.namespace }}/{{ $labels.ensemble }} is overdue."
  - alert: ZKEnsembleCertificateExpiring
    expr: min by (namespace, ensemble, for) (zkpeer_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: "A certificate that {{ $labels.namespace }}/{{ $labels.ensemble }} shows to {{ $labels.for }} has less than two weeks left."
  - alert: ZKEnsembleSequenceCounterHigh
    expr: max by (namespace, ensemble) (zkpeer_sequence_counter_max) > 0.8 * 2^31
    labels: {severity: warning}
    annotations:
      summary: "A node of {{ $labels.namespace }}/{{ $labels.ensemble }} is running out of sequence numbers."
