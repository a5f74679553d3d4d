apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: patchbay-lattice
  labels:
    {{- include "patchbay.labels" . | nindent 4 }}
rules:
  # While the feature is off, these two let the controller say so on an object.
  - apiGroups: [patchbay.dev]
    resources: [latticetargetgroups]
    verbs: [get, list, watch]
  - apiGroups: [patchbay.dev]
    resources: [latticetargetgroups/status]
    verbs: [update]
  {{- if .Values.lattice.enabled }}
  # For the finalizer.
  - apiGroups: [patchbay.dev]
    resources: [latticetargetgroups]
    verbs: [patch]
  # For the readiness gate.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: patchbay-lattice
  labels:
    {{- include "patchbay.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: patchbay-lattice}
subjects:
  - {kind: ServiceAccount, name: patchbay, namespace: patchbay-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: patchbay-lattice-edit
  labels:
    {{- include "patchbay.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [patchbay.dev]
    resources: [latticetargetgroups]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: patchbay-lattice-view
  labels:
    {{- include "patchbay.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [patchbay.dev]
    resources: [latticetargetgroups]
    verbs: [get, list, watch]
