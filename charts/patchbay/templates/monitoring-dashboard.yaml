{{- with .Values.metrics.dashboard }}
{{- if .enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: patchbay-dashboard
  namespace: patchbay-system
  labels:
    {{- merge (include "patchbay.labels" $ | fromYaml) (.labels | default dict) (dict "grafana_dashboard" "1") | toYaml | nindent 4 }}
data:
  patchbay.json: |
    {{- $.Files.Get "files/monitoring/dashboard.json" | trim | nindent 4 }}
{{- end }}
{{- end }}
