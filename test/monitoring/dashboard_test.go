//go:build monitoring

// Package monitoring_test runs the dashboard's queries against a real Prometheus that scrapes a real ensemble.
package monitoring_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers"
	"github.com/zkensemble/zkensemble/peer/peertest"
	"github.com/zkensemble/zkensemble/test/internal/cluster"
)

const files = "../../charts/zkensemble-operator/monitoring/"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// oneEnsemble stands in for the operator's cache.
type oneEnsemble struct{ client.Reader }

func (oneEnsemble) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	list.(*v1alpha1.ZKEnsembleList).Items = []v1alpha1.ZKEnsemble{{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "orders"}}}
	return nil
}

func startPrometheus(t *testing.T, e *peertest.Ensemble) (addr string) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(controllers.Collector{Cache: oneEnsemble{}})
	operator := httptest.NewServer(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	t.Cleanup(operator.Close)
	targets := []string{fmt.Sprintf("{targets: [%q]}", operator.Listener.Addr())}
	for i, m := range e.Members() {
		targets = append(targets, fmt.Sprintf("{targets: [%q], labels: {namespace: shop, ensemble: orders, pod: orders-%d}}", m.Config.Admin.Addr, i))
	}
	dir, ports := t.TempDir(), must(cluster.ReservePorts())
	t.Cleanup(func() { ports.Close() })
	addr, config := fmt.Sprint(cluster.Loopback, ":", ports.Next()), filepath.Join(dir, "config.yaml")
	must(0, os.WriteFile(config, []byte("scrape_configs: [{job_name: all, scrape_interval: 500ms, static_configs: ["+strings.Join(targets, ", ")+"]}]"), 0o600))
	cmd := exec.CommandContext(t.Context(), "../../bin/prometheus", "--config.file", config, "--storage.tsdb.path", dir, "--web.listen-address", addr, "--log.level=warn")
	cmd.Stderr = t.Output()
	must(0, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	return addr
}

// hasNumbers returns nil if a query gives at least one series, and no NaN.
func hasNumbers(addr, query string) error {
	resp, err := http.PostForm("http://"+addr+"/api/v1/query", url.Values{"query": {query}})
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	var answer struct {
		Error string
		Data  struct{ Result []struct{ Value []any } }
	}
	if err := json.NewDecoder(resp.Body).Decode(&answer); err != nil || len(answer.Data.Result) == 0 || strings.Contains(fmt.Sprint(answer), "NaN") {
		return fmt.Errorf("%s gave %+v", query, answer)
	}
	return nil
}

func TestEveryQueryFindsData(t *testing.T) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	must(0, json.Unmarshal(must(os.ReadFile(files+"dashboard.json")), &dashboard))
	// An alert's metrics must exist too. This ensemble has no certificate and no backup.
	var queries []string
	for _, name := range regexp.MustCompile(`zk(peer|ensemble)_\w+`).FindAllString(string(must(os.ReadFile(files+"alerts.yaml"))), -1) {
		if !strings.HasSuffix(name, "_timestamp_seconds") {
			queries = append(queries, name)
		}
	}
	variables := strings.NewReplacer("$namespace", "shop", "$ensemble", "orders", "$__rate_interval", "1m")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, variables.Replace(target.Expr))
		}
	}
	t.Log(len(dashboard.Panels), "panels,", len(queries), "queries")

	e := peertest.Start(t, 3)
	addr := startPrometheus(t, e)
	conn, _, _ := zk.Connect(e.Addrs(), 30*time.Second, zk.WithLogInfo(false))
	defer conn.Close()
	for deadline := time.Now().Add(time.Minute); len(queries) > 0; {
		must(conn.Set("/", nil, -1))
		if err := hasNumbers(addr, queries[0]); err == nil {
			queries = queries[1:]
		} else if time.Sleep(100 * time.Millisecond); time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func TestEveryAlertHasATestAndARunbookEntry(t *testing.T) {
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(string(must(os.ReadFile(files+"alerts.yaml"))), -1) {
		for file, mark := range map[string]string{"alerts_test.yaml": "- alertname: ", "../../docs/monitoring.md": "### "} {
			if !strings.Contains(string(must(os.ReadFile(file))), mark+alert[1]+"\n") {
				t.Errorf("%s lacks %s", file, alert[1])
			}
		}
	}
}
