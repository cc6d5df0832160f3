# BENCH adds flags, as in `make bench BENCH='-rows writes -servers zkpeer'`. `go run ./test/bench -help` lists them.

.PHONY: bench
bench: ## Measure throughput, memory and failover beside Apache ZooKeeper.
	go run ./test/bench -markdown bin/bench.md -svg bin/bench.svg $(BENCH)
