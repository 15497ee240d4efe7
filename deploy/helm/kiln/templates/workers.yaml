{{- if .Values.cluster.nats }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "kiln.name" . }}-worker
  labels: {{- include "kiln.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.workers.replicas }}
  selector:
    matchLabels: {{- include "kiln.selector" . | nindent 6 }}
      app.kubernetes.io/component: worker
  template: {{- include "kiln.pod" (list . "worker" .Values.workers) | nindent 4 }}
{{- end }}
