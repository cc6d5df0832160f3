package controllers

import (
	"flag"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
)

var ensembles = flag.Int("ensembles", 10, "how many ensembles TestManyEnsembles runs; with -v it prints measurements")

func TestManyEnsembles(t *testing.T) {
	s := newSite(t)
	stop := s.startOperator("zkpeer:1.0.0")
	name := func(i int) string { return fmt.Sprint("zk", i) }
	// A tenth of them never answer.
	const deafEvery = 10
	converged := func() bool {
		var all v1alpha1.ZKEnsembleList
		s.must(kube.List(t.Context(), &all, client.InNamespace(s.namespace)))
		time.Sleep(time.Duration(*ensembles) * time.Millisecond)
		serving := slices.DeleteFunc(all.Items, func(e v1alpha1.ZKEnsemble) bool { return e.Status.Readiness().Status != "True" })
		return len(serving) == *ensembles-*ensembles/deafEvery
	}

	start := time.Now()
	for i := range *ensembles {
		s.must(s.create(name(i), "{}"))
	}
	for i := range *ensembles {
		if pods := s.runPods(name(i)); (i+1)%deafEvery != 0 {
			s.elect(pods, 1, 0)
		}
	}
	s.eventually("all that answer to be Ready", converged)
	t.Logf("%d ensembles converged in %v, with %d writes", *ensembles, time.Since(start).Round(time.Second/10), s.writes.Load())

	idle := s.rest()
	for i := range *ensembles {
		s.touch(s.ensemble(name(i)))
	}
	if after := s.rest(); after != idle {
		t.Errorf("%d writes with nothing changed", after-idle)
	}

	running := memoryInUse()
	stop()
	t.Logf("the operator and the members' ends of its streams held %d MiB", (running-memoryInUse())>>20)
}

func memoryInUse() int64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.GC() // The first only moves what is pooled to a second chance.
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc + m.StackInuse)
}
