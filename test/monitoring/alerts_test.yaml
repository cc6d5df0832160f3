rule_files: [../../charts/zkensemble-operator/monitoring/alerts.yaml]
tests:
- name: no leader by either's word, but not in hibernation or when only the operator is cut off
  interval: 1m
  input_series:
  - {series: 'zkensemble_available{namespace="shop",ensemble="gone"}', values: 1+0x2 0+0x9}
  - {series: 'zkensemble_voters_wanted{namespace="shop",ensemble="gone"}', values: 3+0x12}
  - {series: 'zkpeer_serving{namespace="shop",ensemble="alone"}', values: 1+0x2 0+0x9}
  - {series: 'zkensemble_available{namespace="shop",ensemble="asleep"}', values: 0+0x12}
  - {series: 'zkensemble_voters_wanted{namespace="shop",ensemble="asleep"}', values: 0+0x12}
  - {series: 'zkensemble_available{namespace="shop",ensemble="hidden"}', values: 0+0x12}
  - {series: 'zkensemble_voters_wanted{namespace="shop",ensemble="hidden"}', values: 3+0x12}
  - {series: 'zkpeer_serving{namespace="shop",ensemble="hidden"}', values: 1+0x12}
  alert_rule_test:
  - {alertname: ZKEnsembleNoLeader, eval_time: 3m}
  - alertname: ZKEnsembleNoLeader
    eval_time: 5m
    exp_alerts:
    - exp_labels: {severity: critical, namespace: shop, ensemble: gone}
      exp_annotations: {summary: shop/gone has no leader.}
    - exp_labels: {severity: critical, namespace: shop, ensemble: alone}
      exp_annotations: {summary: shop/alone has no leader.}

- name: no failure tolerated, but not for a lone voter
  interval: 1m
  input_series:
  - {series: 'zkensemble_failures_tolerated{namespace="shop",ensemble="a"}', values: 0+0x20}
  - {series: 'zkensemble_voters_wanted{namespace="shop",ensemble="a"}', values: 3+0x20}
  - {series: 'zkensemble_failures_tolerated{namespace="shop",ensemble="lone"}', values: 0+0x20}
  - {series: 'zkensemble_voters_wanted{namespace="shop",ensemble="lone"}', values: 1+0x20}
  - {series: 'zkensemble_failures_tolerated{namespace="shop",ensemble="well"}', values: 1+0x20}
  - {series: 'zkensemble_voters_wanted{namespace="shop",ensemble="well"}', values: 3+0x20}
  alert_rule_test:
  - {alertname: ZKEnsembleNoFailureTolerated, eval_time: 10m}
  - alertname: ZKEnsembleNoFailureTolerated
    eval_time: 16m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, ensemble: a}
      exp_annotations: {summary: shop/a may not survive the loss of a node.}

- name: frequent elections, but not for a member that returns from an old epoch
  interval: 1m
  input_series:
  - {series: 'zkpeer_epoch{namespace="shop",ensemble="a"}', values: 1+1x9}
  - {series: 'zkpeer_leader{namespace="shop",ensemble="a"}', values: 1+0x9}
  - {series: 'zkpeer_epoch{namespace="shop",ensemble="b",pod="0"}', values: 50+0x9}
  - {series: 'zkpeer_leader{namespace="shop",ensemble="b",pod="0"}', values: 1+0x9}
  - {series: 'zkpeer_epoch{namespace="shop",ensemble="b",pod="1"}', values: 2 2 50+0x7}
  - {series: 'zkpeer_leader{namespace="shop",ensemble="b",pod="1"}', values: 0+0x9}
  alert_rule_test:
  - {alertname: ZKEnsembleFrequentElections, eval_time: 4m}
  - alertname: ZKEnsembleFrequentElections
    eval_time: 6m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, ensemble: a}
      exp_annotations: {summary: shop/a has had 6 elections in half an hour.}

- name: slow syncs
  interval: 1m
  input_series:
  - {series: 'zkpeer_disk_sync_duration_seconds_bucket{namespace="shop",ensemble="a",pod="slow",le="0.128"}', values: 0+90x20}
  - {series: 'zkpeer_disk_sync_duration_seconds_bucket{namespace="shop",ensemble="a",pod="slow",le="0.512"}', values: 0+100x20}
  - {series: 'zkpeer_disk_sync_duration_seconds_bucket{namespace="shop",ensemble="a",pod="slow",le="+Inf"}', values: 0+100x20}
  - {series: 'zkpeer_disk_sync_duration_seconds_bucket{namespace="shop",ensemble="a",pod="fast",le="0.128"}', values: 0+100x20}
  - {series: 'zkpeer_disk_sync_duration_seconds_bucket{namespace="shop",ensemble="a",pod="fast",le="0.512"}', values: 0+100x20}
  - {series: 'zkpeer_disk_sync_duration_seconds_bucket{namespace="shop",ensemble="a",pod="fast",le="+Inf"}', values: 0+100x20}
  alert_rule_test:
  - {alertname: ZKEnsembleSlowSyncs, eval_time: 5m}
  - alertname: ZKEnsembleSlowSyncs
    eval_time: 15m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, ensemble: a, pod: slow}
      exp_annotations: {summary: The disk of shop/slow is slow to sync.}

- name: a disk that is nearly full, or soon will be
  interval: 1m
  input_series:
  - {series: 'zkpeer_volume_free_bytes{namespace="shop",ensemble="a",pod="full",volume="data"}', values: 100+0x30}
  - {series: 'zkpeer_volume_size_bytes{namespace="shop",ensemble="a",pod="full",volume="data"}', values: 1000+0x30}
  - {series: 'zkpeer_volume_free_bytes{namespace="shop",ensemble="a",pod="soon",volume="data"}', values: 390-2x30}
  - {series: 'zkpeer_volume_size_bytes{namespace="shop",ensemble="a",pod="soon",volume="data"}', values: 1000+0x30}
  - {series: 'zkpeer_volume_free_bytes{namespace="shop",ensemble="a",pod="steady",volume="data"}', values: 300+0x30}
  - {series: 'zkpeer_volume_size_bytes{namespace="shop",ensemble="a",pod="steady",volume="data"}', values: 1000+0x30}
  alert_rule_test:
  - {alertname: ZKEnsembleDiskFilling, eval_time: 5m}
  - alertname: ZKEnsembleDiskFilling
    eval_time: 20m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, ensemble: a, pod: full, volume: data}
      exp_annotations: {summary: The data volume of shop/full is filling up.}
    - exp_labels: {severity: warning, namespace: shop, ensemble: a, pod: soon, volume: data}
      exp_annotations: {summary: The data volume of shop/soon is filling up.}

- name: a backup that is an hour overdue, however often it is tried
  interval: 1m
  input_series:
  - {series: 'zkensemble_backup_due_timestamp_seconds{namespace="shop",ensemble="a"}', values: 0+50x90}
  - {series: 'zkensemble_backup_due_timestamp_seconds{namespace="shop",ensemble="weekly"}', values: 604800+0x90}
  alert_rule_test:
  - {alertname: ZKEnsembleBackupOld, eval_time: 50m}
  - alertname: ZKEnsembleBackupOld
    eval_time: 70m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, ensemble: a}
      exp_annotations: {summary: A scheduled backup of shop/a is overdue.}

- name: an expiring certificate
  interval: 1m
  input_series:
  - {series: 'zkpeer_certificate_expiry_timestamp_seconds{namespace="shop",ensemble="a",for="clients"}', values: 1000000+0x90}
  - {series: 'zkpeer_certificate_expiry_timestamp_seconds{namespace="shop",ensemble="a",for="members"}', values: 9000000+0x90}
  alert_rule_test:
  - {alertname: ZKEnsembleCertificateExpiring, eval_time: 50m}
  - alertname: ZKEnsembleCertificateExpiring
    eval_time: 70m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, ensemble: a, for: clients}
      exp_annotations: {summary: A certificate that shop/a shows to clients has less than two weeks left.}

- name: a sequence counter near its end
  interval: 1m
  input_series:
  - {series: 'zkpeer_sequence_counter_max{namespace="shop",ensemble="a"}', values: 1700000000+10000000x5}
  alert_rule_test:
  - {alertname: ZKEnsembleSequenceCounterHigh, eval_time: 1m}
  - alertname: ZKEnsembleSequenceCounterHigh
    eval_time: 3m
    exp_alerts:
    - exp_labels: {severity: warning, namespace: shop, ensemble: a}
      exp_annotations: {summary: A node of shop/a is running out of sequence numbers.}
