# VirtualClusters are for the host's admins, so no role here is aggregated to edit or admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: patchbay-virtual-clusters
  labels:
    {{- include "patchbay.labels" . | nindent 4 }}
rules:
  # patch is for the finalizer.
  - apiGroups: [patchbay.dev]
    resources: [virtualclusters]
    verbs: [get, list, watch, patch]
  - apiGroups: [patchbay.dev]
    resources: [virtualclusters/status]
    verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: patchbay-virtual-clusters
  labels:
    {{- include "patchbay.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: patchbay-virtual-clusters}
subjects:
  - {kind: ServiceAccount, name: patchbay, namespace: patchbay-system}
