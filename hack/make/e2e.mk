.PHONY: e2e
e2e: ## Test on whole clusters: Linux, root (RUN picks tests, E2E_FLAGS=-hold keeps the clusters)
	go test -tags e2e -count 1 -v -timeout 60m -run '$(RUN)' -skip '^TestGateway' ./test/e2e $(E2E_FLAGS)

.PHONY: e2e-gateway
e2e-gateway: ## The same for the gateway, on clusters with the same ranges and no way to each other
	go test -tags e2e -count 1 -v -timeout 60m -run '$(or $(RUN),^TestGateway)' ./test/e2e -apart $(E2E_FLAGS)
