{{- /*
Helm refuses a release that holds both a CRD and an object of its kind. So on
a first install against a live cluster, Federations and Peers are made by a
hook, with the marks that let the next upgrade adopt them. lookup finds nothing
under "helm template", so Argo CD and plain manifests get ordinary objects.
*/}}
{{- $served := .Capabilities.APIVersions.Has "patchbay.dev/v1alpha1" }}
{{- $hook := and .Release.IsInstall (not $served) (lookup "v1" "Namespace" "" "kube-system") }}
{{- range $kind, $specs := dict "Federation" (.Values.federations | default dict) "Peer" (.Values.peers | default dict) }}

{{- /* Helm would silently leave behind what the hook made and the first upgrade drops. */}}
{{- if and $served (eq (int $.Release.Revision) 2) }}
{{- range (lookup "patchbay.dev/v1alpha1" $kind "" "").items }}
{{- if and (hasKey (.metadata.annotations | default dict) "helm.sh/hook") (not (hasKey $specs .metadata.name)) }}
{{- fail (printf "Helm cannot remove %s %s in a release's first upgrade: run 'kubectl delete %s.patchbay.dev %s', then upgrade again" $kind .metadata.name (lower $kind) .metadata.name) }}
{{- end }}
{{- end }}
{{- end }}

{{- range $name, $spec := $specs }}
{{- if eq $kind "Peer" }}
{{- if eq $name $.Values.clusterName }}{{ fail (printf "peers.%s: a cluster cannot be its own peer" $name) }}{{ end }}
{{- $spec = merge (deepCopy $spec) (dict "secretRef" (dict "name" (printf "peer-%s" $name))) }}
{{- end }}
---
apiVersion: patchbay.dev/v1alpha1
kind: {{ $kind }}
metadata:
  name: {{ quote $name }}
  labels:
    {{- include "patchbay.labels" $ | nindent 4 }}
    app.kubernetes.io/component: membership
  {{- if $hook }}
  annotations:
    helm.sh/hook: post-install
    # The default policy deletes first, which fails while the kind is unknown.
    helm.sh/hook-delete-policy: hook-failed
    meta.helm.sh/release-name: {{ quote $.Release.Name }}
    meta.helm.sh/release-namespace: {{ quote $.Release.Namespace }}
  {{- end }}
spec:
  {{- toYaml $spec | nindent 2 }}
{{- end }}
{{- end }}

{{- range $name, $grant := .Values.grants }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: grant-{{ $name }}
  namespace: patchbay-system
  labels:
    {{- include "patchbay.labels" $ | nindent 4 }}
    app.kubernetes.io/component: membership
    patchbay.dev/grant: {{ quote $name }}
  annotations:
    patchbay.dev/federations: {{ $grant.federations | default (list "default") | join "," | quote }}
automountServiceAccountToken: false
{{- range dig "tokens" (list 1) $grant }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: grant-{{ $name }}.token-{{ int64 . }}
  namespace: patchbay-system
  labels:
    {{- include "patchbay.labels" $ | nindent 4 }}
    app.kubernetes.io/component: membership
    patchbay.dev/grant: {{ quote $name }}
  annotations:
    kubernetes.io/service-account.name: grant-{{ $name }}
{{- end }}
{{- end }}
