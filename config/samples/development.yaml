# One small voter, whose data goes when the ensemble does. It is down while it restarts.
apiVersion: zkensemble.io/v1alpha1
kind: ZKEnsemble
metadata:
  name: development
spec:
  replicas: 1
  resources:
    requests: {cpu: 10m, memory: 64Mi}
  storage: {size: 1Gi, whenDeleted: Delete}
