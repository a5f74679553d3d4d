{{/*
The roster's other clusters that this one is joined with, as YAML: each one's
card, its labels, and the federations that the two share. A pair with no
address between them is left out, since neither could dial.
*/}}
{{- define "patchbay.rosterPeers" -}}
{{- $roster := .Values.roster | default dict }}
{{- $own := get $roster .Values.clusterName }}
{{- $peers := dict }}
{{- range $name, $entry := omit $roster .Values.clusterName }}
{{- if not $.Values.gateway.enabled }}{{ fail "a roster needs gateway.enabled=true" }}{{ end }}
{{- if contains "PRIVATE KEY" $entry.ca }}{{ fail (printf "roster.%s.ca has a private key; a card has only certificates" $name) }}{{ end }}
{{- if not (contains "-----BEGIN CERTIFICATE-----" $entry.ca) }}{{ fail (printf "roster.%s.ca has no PEM certificate; take it from 'patchbay card'" $name) }}{{ end }}
{{- $shared := list }}
{{- range $entry.federations | default (list "default") }}
{{- if or (not $own) (has . ($own.federations | default (list "default"))) }}{{ $shared = append $shared . }}{{ end }}
{{- end }}
{{- $card := dict "ca" (regexReplaceAll "[ \t\r]*\n[ \t]*" (trim $entry.ca) "\n" | printf "%s\n") }}
{{- with $entry.address | default "" | trim }}{{ $_ := set $card "address" . }}{{ end }}
{{- if and $shared (or $card.address (ne $.Values.gateway.service.type "None")) }}
{{- $_ := set $peers $name (dict "gateway" $card "federations" $shared "labels" ($entry.labels | default dict)) }}
{{- end }}
{{- end }}
{{- toYaml $peers }}
{{- end }}
