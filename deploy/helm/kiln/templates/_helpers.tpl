{{- define "kiln.name" -}}
{{ (contains "kiln" .Release.Name | ternary .Release.Name (print .Release.Name "-kiln")) | trunc 44 | trimSuffix "-" }}
{{- end }}

{{- define "kiln.selector" -}}
app.kubernetes.io/name: kiln
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "kiln.labels" -}}
{{ include "kiln.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The rest take a list: the chart's context, "front" or "worker", and that role's values. */}}

{{- define "kiln.config" -}}
{{- $values := (first .).Values }}
{{- $role := index . 1 }}
{{- $keys := dict "data-dir" "/var/lib/kiln" "log-format" "json" "drain-time" $values.drainSeconds
  "workers" (last .).workers "max-size" (last .).maxSize }}
{{- if eq $role "front" }}
  {{- $keys = merge $keys (dict "listen" "0.0.0.0:7000" "http" "0.0.0.0:7001" "access-dir" "/etc/kiln/access") }}
{{- end }}
{{- if $values.mesaDrivers }}{{ $_ := set $keys "mesa-drivers" "/srv/mesa" }}{{ end }}
{{- with $values.cluster }}
  {{- if .nats }}
    {{- $alone := and (eq $role "front") (not $values.workers.replicas) }}
    {{- $keys = merge $keys (dict "nats" .nats "bucket" .bucket "role" ($alone | ternary "both" $role)) }}
  {{- end }}
  {{- if .natsSecret }}{{ $_ := set $keys "nats-credentials" "/etc/kiln/nats/credentials" }}{{ end }}
  {{- if .s3Secret }}{{ $_ := set $keys "s3-credentials" "/etc/kiln/s3/credentials" }}{{ end }}
{{- end }}
{{- /* For strings, numbers and lists, JSON is TOML. */}}
{{- range $key, $value := mergeOverwrite $keys $values.config }}
{{ $key }} = {{ toJson $value }}
{{- end }}
{{- end }}

{{- define "kiln.pod" -}}
{{- $chart := first . }}
{{- $values := $chart.Values }}
{{- $role := index . 1 }}
{{- $secrets := dict "nats" $values.cluster.natsSecret "s3" $values.cluster.s3Secret }}
{{- if eq $role "front" }}{{ $_ := set $secrets "access" $values.accessSecret }}{{ end -}}
metadata:
  labels:
    {{- include "kiln.labels" $chart | nindent 4 }}
    app.kubernetes.io/component: {{ $role }}
  annotations:
    checksum/config: {{ include "kiln.config" . | sha256sum }}
spec:
  automountServiceAccountToken: false
  enableServiceLinks: false
  terminationGracePeriodSeconds: {{ add $values.drainSeconds 20 }}
  imagePullSecrets: {{ toJson $values.image.pullSecrets }}
  nodeSelector: {{ toJson (last .).nodeSelector }}
  tolerations: {{ toJson (last .).tolerations }}
  securityContext:
    runAsNonRoot: true
    runAsUser: 7000
    runAsGroup: 7000
    fsGroup: 7000
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: kilnd
      image: {{ print $values.image.repository ":" ($values.image.tag | default $chart.Chart.AppVersion) | quote }}
      args: [--config, /etc/kiln/config/{{ $role }}.toml]
      {{- if eq $role "front" }}
      ports:
        - {name: grpc, containerPort: 7000}
        - {name: https, containerPort: 7001}
      startupProbe:
        httpGet: {path: /healthz, port: https, scheme: HTTPS}
        periodSeconds: 2
        failureThreshold: 300
      livenessProbe:
        httpGet: {path: /healthz, port: https, scheme: HTTPS}
        timeoutSeconds: 5
      readinessProbe:
        httpGet: {path: /readyz, port: https, scheme: HTTPS}
        timeoutSeconds: 5
      lifecycle:
        # So that the Service has dropped the pod before it refuses calls.
        preStop: {exec: {command: [sleep, "5"]}}
      {{- else }}
      readinessProbe:
        exec: {command: [kiln, stats, --server, "unix:/var/lib/kiln/kilnd.sock"]}
        timeoutSeconds: 5
      {{- end }}
      resources: {{ toJson (last .).resources }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: data, mountPath: /var/lib/kiln}
        - {name: tmp, mountPath: /tmp}
        - {name: config, mountPath: /etc/kiln/config, readOnly: true}
        {{- range $name, $secret := $secrets }}{{ if $secret }}
        - {name: {{ $name }}, mountPath: /etc/kiln/{{ $name }}, readOnly: true}
        {{- end }}{{ end }}
        {{- if $values.mesaDrivers }}
        - {name: mesa, mountPath: /srv/mesa, readOnly: true}
        {{- end }}
  volumes:
    - {name: tmp, emptyDir: {}}
    - {name: config, configMap: {name: {{ include "kiln.name" $chart }}}}
    {{- if eq $role "worker" }}
    - {name: data, emptyDir: {}}
    {{- end }}
    {{- range $name, $secret := $secrets }}{{ if $secret }}
    - {name: {{ $name }}, secret: {secretName: {{ quote $secret }}, defaultMode: 0440}}
    {{- end }}{{ end }}
    {{- with $values.mesaDrivers }}
    - {{ merge (dict "name" "mesa") . | toJson }}
    {{- end }}
{{- end }}
