# BENCH adds flags, as in `make bench BENCH='-rows writes -servers zkpeer'`. `go run ./test/bench -help` lists them.

.PHONY: bench
bench: ## Measure throughput, memory and failover beside Apache ZooKeeper.
	go run ./test/bench -markdown bin/bench.md -svg bin/bench.svg $(BENCH)

.PHONY: bench-wide
bench-wide: ## Measure large values, many children, mass expiry, syncs, a slow disk and more. Needs strace.
	go run ./test/bench -rows wide -duration 1500ms -warmup 10s -markdown bin/bench-wide.md $(BENCH)

.PHONY: bench-large
bench-large: ## Measure failover of large ensembles, and ten million znodes. Apache needs 20 GiB for those.
	go run ./test/bench -rows failover-large,huge -servers zkpeer,apache -markdown bin/bench-large.md $(BENCH)

.PHONY: soak
soak: ## Count zkpeer's elections in ten minutes at full load, with snapshots and a member syncing.
	go run ./test/bench -rows soak -servers zkpeer $(BENCH)
