FIRST ?= 1
SEEDS ?= 100000
SEED ?= 1

.PHONY: sim
sim: ## Simulate SEEDS runs from seed FIRST on, and count what they reached.
	go test ./peer/internal/sim -count=1 -timeout 0 -v -run '^TestSeeds$$' -first $(FIRST) -seeds $(SEEDS)

.PHONY: sim-trace
sim-trace: ## Print the trace of one simulated run: SEED=n, or SCENARIO=name.
	go test ./peer/internal/sim -count=1 -v -run '$(or $(SCENARIO),^TestSeeds$$)' -args -first $(SEED) -trace

.PHONY: sim-patches
sim-patches: ## Break each safety rule in turn, and see the simulation catch it. PATCH=regexp picks some.
	go test ./test/sim -count=1 -timeout 0 -v -run 'TestTheSimulationCatches/$(PATCH)' -catch
