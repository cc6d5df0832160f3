# Most of what can be set. docs/reference.md describes each field.
apiVersion: zkensemble.io/v1alpha1
kind: ZKEnsemble
metadata:
  name: full
spec:
  replicas: 5
  observers: 2
  resources:
    requests: {cpu: "1", memory: 1Gi}
    limits: {memory: 2Gi}
  storage:
    size: 20Gi
    log: {size: 10Gi}
    whenScaled: Delete
  config:
    maxClientCnxns: 500
    readonlymode.enabled: "true"
  podTemplate:
    metadata:
      labels: {team: payments}
    spec:
      tolerations:
      - {key: dedicated, value: zookeeper, effect: NoSchedule}
  service:
    annotations: {example.com/owner: payments}
  networkPolicy:
    allowFrom:
    - namespaceSelector: {matchLabels: {team: payments}}
  tls:
    dnsNames: [zk.example.com]
  chroots:
  - path: /clickhouse
  - path: /pulsar/east
    acl:
    - {scheme: ip, id: 10.0.0.0/8, permissions: cdrwa}
