// Command zkoperator runs ZooKeeper ensembles on Kubernetes.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/zkensemble/zkensemble/controllers"
)

func main() {
	o := controllers.Options{Manager: manager.Options{LeaderElectionID: "zkoperator.zkensemble.io", LeaderElectionReleaseOnCancel: true}}
	var level slog.Level
	flag.StringVar(&o.PeerImage, "peer-image", os.Getenv("PEER_IMAGE"), "the zkpeer `image` of new ensembles that name none (or $PEER_IMAGE)")
	flag.StringVar(&o.Namespace, "own-namespace", os.Getenv("POD_NAMESPACE"), "the `namespace` from which NetworkPolicies admit the operator (or $POD_NAMESPACE; default any)")
	flag.Func("namespaces", "a comma-separated `list` of namespaces to watch (default all)", func(list string) error {
		o.Namespaces = strings.Fields(strings.ReplaceAll(list, ",", " "))
		return nil
	})
	flag.BoolVar(&o.Manager.LeaderElection, "leader-elect", true, "work only while holding the lease; turn off outside a cluster")
	flag.StringVar(&o.Manager.HealthProbeBindAddress, "health-probe-bind-address", ":8081", "the `address` of /healthz and /readyz")
	flag.StringVar(&o.Manager.Metrics.BindAddress, "metrics-bind-address", "0", "the `address` of /metrics, or 0 for none")
	flag.TextVar(&level, "log-level", level, "debug, info or error")
	flag.Parse()

	logger := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
	log.SetLogger(logger)
	klog.SetLogger(logger)
	if err := run(signals.SetupSignalHandler(), o); err != nil {
		fmt.Fprintln(os.Stderr, "zkoperator:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o controllers.Options) error {
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q; see -help", flag.Arg(0))
	}
	if o.PeerImage == "" {
		return errors.New("-peer-image is not set")
	}
	cluster, err := config.GetConfig()
	if err != nil {
		return err
	}
	mgr, err := controllers.NewManager(ctx, cluster, o)
	if err != nil {
		return err
	}
	if err := errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping)); err != nil {
		return err
	}
	return mgr.Start(ctx)
}
