apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: patchbay-ports
  labels:
    {{- include "patchbay.labels" . | nindent 4 }}
rules:
  - apiGroups: [patchbay.dev]
    resources: [portattachments]
    verbs: [list, watch, patch]
  - apiGroups: [patchbay.dev]
    resources: [portattachments/status]
    verbs: [update]
  # Ports are attached by server-side apply.
  - apiGroups: [""]
    resources: [services]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: patchbay-ports
  labels:
    {{- include "patchbay.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: patchbay-ports}
subjects:
  - {kind: ServiceAccount, name: patchbay, namespace: patchbay-system}
---
# These roles can edit Services already, so an attachment gives them nothing new.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: patchbay-ports-edit
  labels:
    {{- include "patchbay.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [patchbay.dev]
    resources: [portattachments]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: patchbay-ports-view
  labels:
    {{- include "patchbay.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [patchbay.dev]
    resources: [portattachments]
    verbs: [get, list, watch]
