.PHONY: generate-chart
generate-chart:
	go mod download sigs.k8s.io/mcs-api
	install -m 0644 "$$(go list -m -f '{{.Dir}}' sigs.k8s.io/mcs-api)"/config/crd/*.yaml charts/patchbay/files/mcs/
