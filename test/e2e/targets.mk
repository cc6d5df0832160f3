# Each of these starts a cluster and deletes it afterwards, unless `hack/cluster up` has started one already.

.PHONY: demo
demo: cluster-inputs ## Install the operator on a new cluster, create an ensemble, and kill its leader.
	hack/cluster with hack/demo

.PHONY: e2e
e2e: E2E ?= TestInstall
e2e: ## Test on a real cluster, installing by Helm and by kustomize.

.PHONY: e2e-long
e2e-long: E2E ?= TestDayTwo|TestRepair|TestSecurity
e2e-long: ## Keep clients writing through scaling, rollouts, drains and power cuts; break and repair members; change keys and TLS.

.PHONY: e2e-data
e2e-data: E2E ?= TestData
e2e-data: E2E_FLAGS += -test.parallel 5
e2e-data: apache-image | bin/weed ## Move in from Apache, live and by its volumes; back up and restore; recover a lost quorum.

.PHONY: apache-image
apache-image: | dist/linux/apache-root
	hack/build-images test/e2e/apache/Dockerfile localhost/zkensemble test ./test/e2e/apache

dist/linux/apache-root:
	test/e2e/apache/assemble $@

.PHONY: e2e-plugin
e2e-plugin: E2E ?= TestPlugin
e2e-plugin: ## Run every command of kubectl zk, and time it on a small tree and on a million nodes.

# The test is compiled first, because a cluster in namespaces has no way to the network.
e2e e2e-long e2e-plugin e2e-data: cluster-inputs
	go build -o bin/ ./cmd/kubectl-zk
	go test -c -tags e2e -o bin/e2e.test ./test/e2e
	cd test/e2e && ../../hack/cluster with ../../bin/e2e.test -test.v -test.timeout 40m -test.run '$(E2E)' $(E2E_FLAGS)

.PHONY: cluster-inputs
cluster-inputs: images | bin/helm bin/kubectl
	hack/build-images test/e2e/zkprobe/Dockerfile localhost/zkensemble test ./test/e2e/zkprobe
