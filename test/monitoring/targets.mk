.PHONY: test-monitoring
test-monitoring: | bin/prometheus bin/helm ## Test the alerts with promtool, and the dashboard against a real Prometheus.
	promtool test rules test/monitoring/alerts_test.yaml
	helm lint --strict $(CHART) --set monitoring.enabled=true
	go test -tags monitoring -count=1 ./test/monitoring

bin/prometheus:
	@hack/install-tool $(@F)
