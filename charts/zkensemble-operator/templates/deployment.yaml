apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "zkoperator.selector" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "zkoperator.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "zkoperator.selector" . | nindent 8 }}
    spec:
      serviceAccountName: {{ .Release.Name | quote }}
      {{- range $key, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
      {{- if $value }}
      {{ $key }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      volumes:
      - name: logging
        downwardAPI:
          items: [{path: level, fieldRef: {fieldPath: "metadata.annotations['zkensemble.io/log-level']"}}]
      containers:
      - name: zkoperator
        image: {{ include "zkoperator.image" (dict "root" $ "name" "zkoperator") | quote }}
        args:
        - --log-level={{ .Values.logLevel }}
        - --log-level-file=/etc/logging/level
        - --lease={{ .Release.Name }}
        - --namespaces={{ join "," .Values.namespaces }}
        env:
        - {name: PEER_IMAGE, value: {{ include "zkoperator.image" (dict "root" $ "name" "zkpeer") | quote }}}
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
        resources: {{ toJson .Values.resources }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
