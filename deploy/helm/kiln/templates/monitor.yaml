{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "kiln.name" . }}
  labels: {{- include "kiln.labels" . | nindent 4 }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "kiln.selector" . | nindent 6 }}
      app.kubernetes.io/component: front
  podMetricsEndpoints:
    - port: https
      scheme: https
      authorization:
        credentials: {name: {{ quote .Values.podMonitor.tokenSecret }}, key: token}
      tlsConfig:
        ca: {secret: {name: {{ quote .Values.accessSecret }}, key: ca.crt}}
        serverName: {{ .Values.podMonitor.serverName | default (printf "%s.%s.svc" (include "kiln.name" .) .Release.Namespace) | quote }}
{{- end }}
