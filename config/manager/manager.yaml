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
      volumes:
      - name: logging
        downwardAPI:
          items: [{path: level, fieldRef: {fieldPath: "metadata.annotations['zkensemble.io/log-level']"}}]
      containers:
      - name: zkoperator
        image: localhost/zkensemble/zkoperator:0.1.0
        args: [--log-level-file=/etc/logging/level]
        env:
        - {name: PEER_IMAGE, value: "localhost/zkensemble/zkpeer:0.1.0"}
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        ports:
        - {name: metrics, containerPort: 8080}
        - {name: probes, containerPort: 8081}
        volumeMounts:
        - {name: logging, mountPath: /etc/logging, readOnly: true}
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
