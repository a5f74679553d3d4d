# Reads tenants' kubeconfigs. It is bound only where virtualClusters.secretAccess
# says, and wherever an admin binds it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: patchbay-tenant-secrets
  labels:
    {{- include "patchbay.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch]
{{- if .Values.virtualClusters.secretAccess.all }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: patchbay-tenant-secrets
  labels:
    {{- include "patchbay.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: patchbay-tenant-secrets}
subjects:
  - {kind: ServiceAccount, name: patchbay, namespace: patchbay-system}
{{- end }}
{{- range .Values.virtualClusters.secretAccess.namespaces | default list | uniq }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: patchbay-tenant-secrets
  namespace: {{ . | quote }}
  labels:
    {{- include "patchbay.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: patchbay-tenant-secrets}
subjects:
  - {kind: ServiceAccount, name: patchbay, namespace: patchbay-system}
{{- end }}
