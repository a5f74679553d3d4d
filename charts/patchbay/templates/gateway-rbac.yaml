{{- /* The gateway faces other networks, so it may only read, and of Secrets only its own leaves. */}}
{{- if .Values.gateway.enabled }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: patchbay-gateway
  namespace: patchbay-system
  labels:
    {{- include "patchbay.gatewayLabels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: patchbay-gateway
  labels:
    {{- include "patchbay.gatewayLabels" . | nindent 4 }}
rules:
  - apiGroups: [patchbay.dev]
    resources: [peers, gatewayports, publishedservices]
    verbs: [list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [heartbeat]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: patchbay-gateway
  namespace: patchbay-system
  labels:
    {{- include "patchbay.gatewayLabels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [patchbay-gateway-tls]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [patchbay]
    verbs: [get]
{{- range $kind := list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: patchbay-gateway
  {{- if eq $kind "Role" }}
  namespace: patchbay-system
  {{- end }}
  labels:
    {{- include "patchbay.gatewayLabels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: patchbay-gateway}
subjects:
  - {kind: ServiceAccount, name: patchbay-gateway, namespace: patchbay-system}
{{- end }}
{{- end }}
