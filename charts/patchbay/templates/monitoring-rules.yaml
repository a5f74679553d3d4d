{{- with .Values.metrics.prometheusRule }}
{{- if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: patchbay
  namespace: patchbay-system
  labels:
    {{- merge (include "patchbay.labels" $ | fromYaml) (.labels | default dict) | toYaml | nindent 4 }}
spec:
  {{- $.Files.Get "files/monitoring/alerts.yaml" | trim | nindent 2 }}
{{- end }}
{{- end }}
