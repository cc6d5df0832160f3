# FAULTS adds flags, as in `make test-faults FAULTS='-run RandomFaults -duration 1h -timeout 0 -seed 7'`.

.PHONY: test-faults
test-faults: ## Crash, pause and partition real members, fill their disks and damage their files.
	go test -tags faults -count=1 -skip '^TestOverload' ./test/faults $(FAULTS)

.PHONY: test-overload
test-overload: ## Flood real members, starve one, and give them greedy clients. Needs 4 GiB and an idle machine.
	go test -tags faults -count=1 -v -run '^TestOverload' ./test/faults $(FAULTS)

FUZZTIME ?= 10s

.PHONY: fuzz
fuzz: ## Run each fuzz target in PKG for FUZZTIME.
	grep -rHo --include='*_test.go' '^func Fuzz[[:alnum:]]*' $(PKG:/...=) | while IFS=': ' read -r file _ target; do \
		echo "=== $${file%/*} $$target"; \
		go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s "$${file%/*}"; \
	done
