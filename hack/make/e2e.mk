.PHONY: e2e
e2e: ## Test on whole clusters: Linux, root (RUN picks tests, E2E_FLAGS=-hold keeps the clusters)
	go test -tags e2e -count 1 -v -timeout 60m -run '$(RUN)' ./test/e2e $(E2E_FLAGS)
