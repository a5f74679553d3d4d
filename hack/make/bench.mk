BENCH ?= Floor/Headless
# Runs of each side whose median is taken.
RUNS ?= 3

.PHONY: bench
bench: programs ## Measure Patchbay against a bare relay (Linux); BENCH=. runs every benchmark
	go test -tags bench -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 2h ./test/bench -runs $(RUNS)
