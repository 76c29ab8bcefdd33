{{- define "tradewind.name" -}}
{{ ternary .Release.Name (printf "%s-tradewind" .Release.Name) (contains "tradewind" .Release.Name) | trunc 40 | trimSuffix "-" }}
{{- end }}

{{- define "tradewind.keys" -}}
{{ .Values.keysSecret | default (printf "%s-keys" (include "tradewind.name" .)) }}
{{- end }}

{{/* Takes (list $ component). */}}
{{- define "tradewind.labels" -}}
app.kubernetes.io/name: tradewind
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "tradewind.secretVariable" -}}
- name: {{ index . 0 }}
  valueFrom: {secretKeyRef: {name: {{ index . 1 | quote }}, key: {{ index . 2 }}, optional: {{ eq (len .) 4 }}}}
{{- end }}

{{/* The environment of a component. Takes (list $ component values). Workers and tasks get no database and no key. */}}
{{- define "tradewind.env" -}}
{{- $ := index . 0 }}{{ $component := index . 1 }}{{ $own := index . 2 }}{{ $v := $.Values }}
{{- $url := printf "http://%s-api-server:%d/execution/" (include "tradewind.name" $) (int $v.apiServer.port) }}
{{- $config := dict "core" (dict "executor" $v.executor "execution_api_server_url" ($v.executionApiUrl | default $url) "load_examples" false) }}
{{- $_ := set $config "api" (dict "host" "0.0.0.0" "port" $v.apiServer.port) }}
{{- with $v.ingress.host }}
  {{- $_ := set $config.api "base_url" (printf "%s://%s" (empty $v.ingress.tlsSecret | ternary "http" "https") .) }}
{{- end }}
{{- if eq $component "scheduler" }}
  {{- $_ := set $config "kubernetes_executor" (dict "namespace" $.Release.Namespace "pod_template_file" "/etc/tradewind/pod.yaml") }}
{{- else if and (eq $component "dag-processor") $v.dags.bundle }}
  {{- $_ := set $config "dag_processor" (dict "dag_bundle_config_list" (list $v.dags.bundle)) }}
{{- else if eq $component "dag-processor" }}
  {{- $_ := set $config.core "dags_folder" "/opt/dags" }}
{{- end }}
{{- range $section, $keys := mergeOverwrite $config (deepCopy $v.config) }}
{{- range $key, $value := $keys }}
- name: {{ printf "TRADEWIND__%s__%s" $section $key | upper }}
  value: {{ ternary $value (toJson $value) (kindIs "string" $value) | replace "$" "$$" | quote }}
{{- end }}
{{- end }}
{{- if not (has $component (list "worker" "task")) }}
{{- $database := required "Set databaseSecret to a Secret that has PostgreSQL's address under the key `url`" $v.databaseSecret }}
{{ include "tradewind.secretVariable" (list "TRADEWIND__DATABASE__URL" $database "url") }}
{{ include "tradewind.secretVariable" (list "TRADEWIND__DATABASE__DIRECT_URL" $database "direct-url" "optional") }}
{{ include "tradewind.secretVariable" (list "TRADEWIND__CORE__FERNET_KEY" (include "tradewind.keys" $) "fernet-key") }}
{{ include "tradewind.secretVariable" (list "TRADEWIND__API_AUTH__JWT_SECRET" (include "tradewind.keys" $) "jwt-secret") }}
{{- end }}
{{- if eq $component "api-server" }}
{{ include "tradewind.secretVariable" (list "TRADEWIND_ADMIN_PASSWORD" (include "tradewind.keys" $) "admin-password") }}
{{- end }}
{{- if and (contains "Celery" $v.executor) (has $component (list "scheduler" "worker")) }}
{{- $broker := required "Set brokerSecret to a Secret that has the broker's address under the key `url`" $v.brokerSecret }}
{{ include "tradewind.secretVariable" (list "TRADEWIND__CELERY__BROKER_URL" $broker "url") }}
{{- end }}
{{- with $own.env }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* A pod's metadata and spec. Takes a dict of root, component, values, args, and more for its container. */}}
{{- define "tradewind.pod" -}}
{{- $ := .root }}{{ $v := $.Values }}{{ $name := include "tradewind.name" $ }}
{{- $own := mergeOverwrite (deepCopy $v.defaults) (deepCopy (.values | default dict)) }}
{{- $isServer := not (has .component (list "worker" "task")) }}
{{- $volumes := $own.volumes }}{{ $mounts := $own.volumeMounts }}
{{- if and (eq .component "scheduler") (contains "Kubernetes" $v.executor) }}
  {{- $volumes = append $volumes (dict "name" "pod-template" "configMap" (dict "name" (printf "%s-pod-template" $name))) }}
  {{- $mounts = append $mounts (dict "name" "pod-template" "mountPath" "/etc/tradewind" "readOnly" true) }}
{{- else if and (eq .component "dag-processor") $v.dags.volume }}
  {{- $volumes = append $volumes (merge (dict "name" "dags") $v.dags.volume) }}
  {{- $mounts = append $mounts (dict "name" "dags" "mountPath" "/opt/dags" "readOnly" true) }}
{{- end }}
{{- $repository := required "Set image.repository to your image, built from deploy/Dockerfile" $v.image.repository }}
{{- $container := dict "image" (printf "%s:%s" $repository (toString ($v.image.tag | default $.Chart.AppVersion))) "imagePullPolicy" $v.image.pullPolicy "volumeMounts" $mounts }}
{{- $_ := set $container "env" (include "tradewind.env" (list $ .component $own) | fromYamlArray) }}
{{- $_ := merge $container (pick $own "resources" "envFrom" "securityContext") }}
{{- $account := get (dict "scheduler" "scheduler" "triggerer" "triggerer" "worker" "task" "task" "task") .component | default "server" -}}
metadata:
  labels: {{- include "tradewind.labels" (list $ .component) | nindent 4 }}
  annotations: {{ toJson $own.annotations }}
spec:
  serviceAccountName: {{ $name }}-{{ $account }}
  automountServiceAccountToken: {{ or (eq $account "scheduler") (and (ne $account "server") (not (empty $v.podNamespaces))) }}
  enableServiceLinks: false
  restartPolicy: {{ has .component (list "task" "migration") | ternary "Never" "Always" }}
  securityContext: {{ toJson $own.podSecurityContext }}
  imagePullSecrets: {{ toJson $v.image.pullSecrets }}
  volumes: {{ toJson $volumes }}
  {{- pick $own "nodeSelector" "tolerations" "affinity" "terminationGracePeriodSeconds" | toYaml | nindent 2 }}
  {{- if ne .component "task" }}
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- include "tradewind.labels" (list $ .component) | nindent 10 }}
  {{- end }}
  {{- if and $isServer (ne .component "migration") }}
  initContainers:
    - name: wait-for-migration
      args: [tradewind, db, check-migrations, --migration-wait-timeout, "600"]
      {{- toYaml $container | nindent 6 }}
  {{- end }}
  containers:
    - name: {{ eq .component "task" | ternary "base" .component }}
      args: {{ toJson .args }}
      {{- merge (.more | default dict) $container | toYaml | nindent 6 }}
{{- end }}

{{/* Takes (list component port). A scheduler that has lost the database is given five minutes to find it again. */}}
{{- define "tradewind.probes" -}}
{{- $job := get (dict "scheduler" "SchedulerJob" "dag-processor" "DagProcessorJob" "triggerer" "TriggererJob") (first .) }}
{{- if eq (first .) "api-server" }}
ports: [{name: http, containerPort: {{ last . }}}]
startupProbe: {httpGet: {path: /health/live, port: http}, periodSeconds: 2, failureThreshold: 60}
livenessProbe: {httpGet: {path: /health/live, port: http}, periodSeconds: 20, timeoutSeconds: 10}
readinessProbe: {httpGet: {path: /health/ready, port: http}, periodSeconds: 5, timeoutSeconds: 5}
{{- /* It goes on serving until the Service has stopped sending to it. */}}
lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
{{- else if $job }}
{{- $check := dict "command" (list "tradewind" "jobs" "check" "--job-type" $job "--local") | toJson }}
startupProbe: {exec: {{ $check }}, periodSeconds: 5, timeoutSeconds: 30, failureThreshold: 120}
livenessProbe: {exec: {{ $check }}, periodSeconds: 60, timeoutSeconds: 30, failureThreshold: 5}
{{- end }}
{{- end }}
