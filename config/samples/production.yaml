# Five voters over the zones, which survive a failure during maintenance.
# docs/security.md adds TLS and logins for clients, and docs/backup.md a schedule of backups.
apiVersion: zkensemble.io/v1alpha1
kind: ZKEnsemble
metadata:
  name: production
spec:
  replicas: 5
  resources:
    requests: {cpu: "1", memory: 2Gi}
    limits: {memory: 2Gi}
  storage: {size: 20Gi}
  monitoring: {}
  podTemplate:
    spec:
      topologySpreadConstraints:
      - topologyKey: topology.kubernetes.io/zone
        maxSkew: 1
        whenUnsatisfiable: DoNotSchedule
        labelSelector:
          matchLabels: {zkensemble.io/ensemble: production, zkensemble.io/group: voter}
