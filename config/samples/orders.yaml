# Three durable voters. Clients connect to orders:2181.
apiVersion: zkensemble.io/v1alpha1
kind: ZKEnsemble
metadata:
  name: orders
spec: {}
