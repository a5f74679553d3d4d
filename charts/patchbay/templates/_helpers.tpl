{{/*
Labels of every object. A cluster has one installation, so there is no
app.kubernetes.io/instance label: where there is one, Argo CD put it there.
*/}}
{{- define "patchbay.labels" -}}
{{ include "patchbay.selectorLabels" . }}
{{ include "patchbay.chartLabels" . }}
{{- end }}

{{- define "patchbay.selectorLabels" -}}
app.kubernetes.io/name: patchbay
{{- end }}

{{- define "patchbay.chartLabels" -}}
app.kubernetes.io/part-of: patchbay
app.kubernetes.io/version: {{ .Chart.AppVersion | replace "+" "_" | trunc 63 | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "patchbay-%s" .Chart.Version | replace "+" "_" | trunc 63 | quote }}
{{- end }}

{{- define "patchbay.dnsLabels" -}}
app.kubernetes.io/name: patchbay-dns
app.kubernetes.io/component: dns
{{ include "patchbay.chartLabels" . }}
{{- end }}

{{- define "patchbay.gatewayLabels" -}}
app.kubernetes.io/name: patchbay-gateway
app.kubernetes.io/component: gateway
{{ include "patchbay.chartLabels" . }}
{{- end }}

{{/* Annotations that stop Helm, Argo CD and Flux from deleting an object. */}}
{{- define "patchbay.keep" -}}
helm.sh/resource-policy: keep
argocd.argoproj.io/sync-options: Delete=false,Prune=false
kustomize.toolkit.fluxcd.io/prune: disabled
{{- end }}

{{/* An image reference, from (list IMAGE-VALUES DEFAULT-TAG). */}}
{{- define "patchbay.image" -}}
{{- $image := first . }}
{{- $tag := $image.tag | default (empty $image.digest | ternary (last .) "") }}
{{- if kindIs "float64" $tag }}{{ $tag = int64 $tag }}{{ end }}
{{- $image.repository }}{{ with $tag }}:{{ . }}{{ end }}{{ with $image.digest }}@{{ . }}{{ end }}
{{- end }}

{{/* What the controller reads at start-up. */}}
{{- define "patchbay.settings" -}}
{{- if eq .Values.clusterName "local" }}{{ fail "clusterName cannot be \"local\", which patchbay.dev/prefer reserves" }}{{ end -}}
clusterName: {{ required "clusterName is required: the name by which peers will know this cluster" .Values.clusterName | quote }}
virtualClusters:
  {{- omit .Values.virtualClusters "secretAccess" | toYaml | nindent 2 }}
gateway:
  enabled: {{ .Values.gateway.enabled }}
  address: {{ .Values.gateway.address | default "" | trim | quote }}
  service:
    type: {{ .Values.gateway.service.type }}
lattice:
  {{- toYaml .Values.lattice | nindent 2 }}
{{- end }}

{{/* 90% of a memory quantity in bytes, or nothing for a unit that is not listed. */}}
{{- define "patchbay.softMemoryLimit" -}}
{{- $units := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 }}
{{- $unit := regexFind "[A-Za-z]*$" (toString .) }}
{{- with get $units $unit }}{{ mulf (trimSuffix $unit (toString $) | float64) . 0.9 | int64 }}{{ end }}
{{- end }}

{{/* A container's env as a list in YAML, from (list RESOURCES EXTRA-ENV). */}}
{{- define "patchbay.env" -}}
{{- $env := last . | default list }}
{{- $memoryLimit := dig "limits" "memory" "" (first . | default dict) }}
{{- range $env }}{{ if eq .name "GOMEMLIMIT" }}{{ $memoryLimit = "" }}{{ end }}{{ end }}
{{- with $memoryLimit }}
{{- with include "patchbay.softMemoryLimit" . }}{{ $env = prepend $env (dict "name" "GOMEMLIMIT" "value" .) }}{{ end }}
{{- end }}
{{- toYaml $env }}
{{- end }}

{{- define "patchbay.spread" -}}
podAntiAffinity:
  preferredDuringSchedulingIgnoredDuringExecution:
    - weight: 100
      podAffinityTerm:
        topologyKey: kubernetes.io/hostname
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: {{ . }}
{{- end }}
