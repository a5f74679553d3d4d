BENCH ?= Floor/Headless
# Runs of each side whose median is taken.
RUNS ?= 3

.PHONY: bench
bench: programs ## Measure Patchbay against a bare relay (Linux); BENCH=. runs every benchmark
	go test -tags bench -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 2h ./test/bench -runs $(RUNS)

.PHONY: bench-gateway
bench-gateway: programs ## Measure the gateway against HAProxy and a plain splice (Linux, with haproxy on PATH)
	go test -tags bench -run '^$$' -bench Gateway -benchtime 1x -timeout 1h ./test/bench -runs $(RUNS) $(BENCH_FLAGS)
