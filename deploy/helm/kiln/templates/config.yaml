{{- if ne (empty .Values.cluster.nats) (empty .Values.cluster.bucket) }}
{{- fail "a cluster needs both cluster.nats and cluster.bucket" }}
{{- end }}
{{- if and (gt (int .Values.frontEnds.replicas) 1) (not .Values.cluster.nats) }}
{{- fail "several front ends need cluster.nats and cluster.bucket, or each would have its own keys and releases" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "kiln.name" . }}
  labels: {{- include "kiln.labels" . | nindent 4 }}
data:
  front.toml: |
    {{- include "kiln.config" (list . "front" .Values.frontEnds) | trim | nindent 4 }}
  {{- if .Values.cluster.nats }}
  worker.toml: |
    {{- include "kiln.config" (list . "worker" .Values.workers) | trim | nindent 4 }}
  {{- end }}
