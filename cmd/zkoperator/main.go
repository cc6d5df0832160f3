// Command zkoperator runs ZooKeeper ensembles on Kubernetes.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"

	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/zkensemble/zkensemble/cmd/internal/logging"
	"github.com/zkensemble/zkensemble/cmd/internal/version"
	"github.com/zkensemble/zkensemble/controllers"
)

func main() {
	o := controllers.Options{Manager: manager.Options{LeaderElectionReleaseOnCancel: true}}
	logs := logging.Options{Level: "info", Format: "json"}
	logs.Bind(flag.CommandLine)
	flag.StringVar(&o.PeerImage, "peer-image", os.Getenv("PEER_IMAGE"), "the zkpeer `image` of new ensembles that name none (or $PEER_IMAGE)")
	flag.StringVar(&o.Namespace, "own-namespace", os.Getenv("POD_NAMESPACE"), "the `namespace` from which NetworkPolicies admit the operator (or $POD_NAMESPACE; default any)")
	flag.Func("namespaces", "a comma-separated `list` of namespaces to watch (default all)", func(list string) error {
		o.Namespaces = strings.Fields(strings.ReplaceAll(list, ",", " "))
		return nil
	})
	flag.BoolVar(&o.Manager.LeaderElection, "leader-elect", true, "work only while holding the lease; turn off outside a cluster")
	flag.StringVar(&o.Manager.LeaderElectionID, "lease", "zkoperator", "the lease's `name`, in the operator's own namespace")
	flag.StringVar(&o.Manager.HealthProbeBindAddress, "health-probe-bind-address", ":8081", "the `address` of /healthz and /readyz")
	flag.StringVar(&o.Manager.Metrics.BindAddress, "metrics-bind-address", ":8080", "the `address` of /metrics, or 0 for none")
	showVersion := flag.Bool("version", false, "print the version and exit")
	flag.Parse()

	if *showVersion {
		fmt.Println("zkoperator version", version.String())
	} else if err := run(signals.SetupSignalHandler(), o, logs); err != nil {
		fmt.Fprintln(os.Stderr, "zkoperator:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o controllers.Options, logs logging.Options) error {
	logger, err := logs.New(ctx, os.Stderr)
	if err != nil {
		return err
	}
	log.SetLogger(logger)
	klog.SetLogger(logger)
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
	metrics.Registry.MustRegister(controllers.Collector{Cache: mgr.GetCache()})
	return mgr.Start(ctx)
}
