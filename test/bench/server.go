package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"

	"github.com/zkensemble/zkensemble/test/internal/cluster"
)

// apacheTuning is the best that is known for Apache under these loads, short of giving up durability.
const apacheTuning = "-XX:+UseParallelGC -Xmx3g" +
	" -Dzookeeper.commitProcessor.numWorkerThreads=0 -Dzookeeper.nio.numWorkerThreads=0" +
	" -Dzookeeper.digest.enabled=false -Dzookeeper.maxBatchSize=1000 -Dzookeeper.globalOutstandingLimit=10000"

// A server is a program and its settings, or, with no kind, the user's own ensemble.
type server struct {
	name  string
	kind  cluster.Kind
	tuned bool
}

var knownServers = []server{
	{name: "zkpeer", kind: cluster.ZKPeer},
	{name: "apache", kind: cluster.Apache39},
	{name: "apache-tuned", kind: cluster.Apache39, tuned: true},
}

func (s server) rival() bool { return s.kind == cluster.Apache39 }

func (s server) environment(o *options, shape shape) []string {
	if !s.rival() {
		return o.env
	}
	flags := "-XX:+ExitOnOutOfMemoryError" // So that a row which needs more heap fails at once.
	if s.tuned {
		flags += " " + apacheTuning
	}
	return []string{"JVMFLAGS=" + flags + " " + shape.jvmFlags}
}

// prepareServers builds or installs the chosen servers, so that doing so is not timed.
func prepareServers(o *options) ([]server, error) {
	if o.connect != "" {
		return []server{{name: "yours"}}, nil
	}
	if o.zkpeer != "" {
		program, err := exec.LookPath(o.zkpeer)
		if err != nil {
			return nil, err
		}
		if err := os.Setenv("ZKPEER", program); err != nil {
			return nil, err
		}
	}
	var servers []server
	for _, name := range splitList(o.servers) {
		i := slices.IndexFunc(knownServers, func(s server) bool { return s.name == name })
		if i < 0 {
			return nil, fmt.Errorf("no server is called %q; there are zkpeer, apache and apache-tuned", name)
		}
		if _, err := knownServers[i].kind.Command(); err != nil {
			return nil, err
		}
		servers = append(servers, knownServers[i])
	}
	return servers, nil
}
