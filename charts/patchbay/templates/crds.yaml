{{- /* These are templates because Helm never upgrades what is in a chart's crds folder. */}}
{{- $common := dict "labels" (include "patchbay.labels" . | fromYaml) "annotations" (include "patchbay.keep" . | fromYaml) }}
{{- range $folder, $wanted := dict "crds" .Values.crds.patchbay "mcs" .Values.crds.mcs }}
{{- if $wanted }}
{{- range $path, $_ := $.Files.Glob (printf "files/%s/*.yaml" $folder) }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := merge $crd.metadata (deepCopy $common) }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
{{- end }}
