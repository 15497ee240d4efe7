apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "kiln.name" . }}-front
  labels: {{- include "kiln.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.frontEnds.replicas }}
  serviceName: {{ include "kiln.name" . }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "kiln.selector" . | nindent 6 }}
      app.kubernetes.io/component: front
  template: {{- include "kiln.pod" (list . "front" .Values.frontEnds) | nindent 4 }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ quote .Values.frontEnds.storage }}}}
        {{- with .Values.frontEnds.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "kiln.name" . }}
  labels: {{- include "kiln.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "kiln.selector" . | nindent 4 }}
    app.kubernetes.io/component: front
  ports:
    - {name: grpc, port: 7000, targetPort: grpc}
    - {name: https, port: 7001, targetPort: https}
{{- if gt (int .Values.frontEnds.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "kiln.name" . }}-front
  labels: {{- include "kiln.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "kiln.selector" . | nindent 6 }}
      app.kubernetes.io/component: front
{{- end }}
