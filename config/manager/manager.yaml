apiVersion: apps/v1
kind: Deployment
metadata: {name: zkoperator, namespace: system}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: zkoperator}
  template:
    metadata:
      labels: {app.kubernetes.io/name: zkoperator}
    spec:
      serviceAccountName: zkoperator
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: zkoperator
        image: localhost/zkensemble/zkoperator:0.1.0
        env:
        - {name: PEER_IMAGE, value: "localhost/zkensemble/zkpeer:0.1.0"}
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        ports:
        - {name: probes, containerPort: 8081}
        livenessProbe:
          httpGet: {path: /healthz, port: probes}
          timeoutSeconds: 3
        readinessProbe:
          httpGet: {path: /readyz, port: probes}
          periodSeconds: 2
          timeoutSeconds: 3
        resources:
          requests: {cpu: 50m, memory: 64Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
