# Patchbay reads workloads to make their Services, and never writes to them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: patchbay-apps
  labels:
    {{- include "patchbay.labels" . | nindent 4 }}
rules:
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: patchbay-apps
  labels:
    {{- include "patchbay.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: patchbay-apps}
subjects:
  - {kind: ServiceAccount, name: patchbay, namespace: patchbay-system}
