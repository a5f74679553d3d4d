{{- /* These are templates because Helm never upgrades what is in a chart's crds folder. */}}
{{- $common := dict "labels" (include "patchbay.labels" . | fromYaml) "annotations" (include "patchbay.keep" . | fromYaml) }}
{{- range $folder, $wanted := dict "crds" .Values.crds.patchbay "mcs" .Values.crds.mcs }}
{{- if $wanted }}
{{- range $path, $_ := $.Files.Glob (printf "files/%s/*.yaml" $folder) }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := merge $crd.metadata (deepCopy $common) }}
{{- /* An older CRD would prune stored objects' newer fields. "patchbay install" compares the schemas itself. */}}
{{- $live := dict }}
{{- if eq $.Release.Service "Helm" }}
{{- $live = dig "metadata" "labels" dict (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $crd.metadata.name) }}
{{- end }}
{{- $release := get $live "helm.sh/chart" | regexFind "^patchbay-[0-9]+[.][0-9]+[.][0-9]+(-[0-9A-Za-z.-]+)?" | trimPrefix "patchbay-" }}
{{- if not (and $release (eq ((semver $release).Compare (semver $.Chart.Version)) 1)) }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
