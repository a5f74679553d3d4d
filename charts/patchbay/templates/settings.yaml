apiVersion: v1
kind: ConfigMap
metadata:
  name: patchbay
  namespace: patchbay-system
  labels:
    {{- include "patchbay.labels" . | nindent 4 }}
    app.kubernetes.io/component: settings
data:
  settings.yaml: |
    {{- include "patchbay.settings" . | nindent 4 }}
