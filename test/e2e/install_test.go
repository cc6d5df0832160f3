//go:build e2e

package e2e

import (
	"bytes"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
)

func TestInstallWithKustomize(t *testing.T) {
	operator := site{t, operatorNamespace}
	operator.kubectl("apply", "-k", "config/default")
	t.Cleanup(func() { operator.kubectl("delete", "-k", "config/default") })
	// kubectl wait fails on a CRD that has no conditions yet.
	operator.eventually("the CRD", func() bool { return operator.kubectlCommand("get", "zkensembles").Run() == nil })
	serveAndSurvive(newSite(t, "kustomize"))
}

func TestInstallWithHelm(t *testing.T) {
	installWithHelm(t, chartWithoutChroots(t))
	s := newSite(t, "helm")
	serveAndSurvive(s)

	s.stage("scaling and a rollout keep every session", func(s site) {
		clients := startLoad(s)
		s.scale(5)
		s.scale(3)
		s.rollOut(`{config: {maxClientCnxns: 500}}`)
		clients.finish(s)
	})
	s.stage("an upgrade of the operator and its CRD restarts no member", func(s site) {
		before := s.pods()
		helm(s.T, chart, "--set", "namespaces={helm}")
		s.change("{chroots: [{path: /after/upgrade}]}")
		s.ready()
		s.expectNode("orders", "/after/upgrade", "")
		s.expectRestarted(before)
	})
	s.stage("the plugin shows it, and hands off", usePlugin)
	s.stage("the ensemble needs no operator to come back, or to be deleted", func(s site) {
		s.output(exec.Command("helm", "uninstall", "zkoperator", "--namespace", operatorNamespace, "--wait"))
		s.deleteAllPods()
		s.expectNode("orders", "/greeting", "hello")
		s.kubectl("delete", "namespace", s.namespace, "--timeout="+patience.String())
	})
}

// chartWithoutChroots stands in for an earlier version, whose CRD lacks a field.
func chartWithoutChroots(t *testing.T) string {
	s, dir := site{T: t}, t.TempDir()
	s.must(os.CopyFS(dir, os.DirFS(chart)))
	file := filepath.Join(dir, "generated/zkensemble.io_zkensembles.yaml")
	crd, err := os.ReadFile(file)
	s.must(err)
	s.must(os.WriteFile(file, bytes.ReplaceAll(crd, []byte(" chroots:\n"), []byte(" unused:\n")), 0o644))
	return dir
}

func serveAndSurvive(s site) {
	s.stage("the sample becomes Ready and takes a write", func(s site) {
		start := time.Now()
		s.kubectl("apply", "-f", "config/samples/orders.yaml")
		s.kubectl("wait", "--for=condition=Ready", "zke/orders", "--timeout="+patience.String())
		s.Logf("Ready after %v", since(start))
		s.probe("create", "orders", "/greeting", "hello")
		s.expectStatusToAgreeWithMembers()
		if status := s.ready().Status; status.FailuresTolerated != 1 {
			s.Errorf("the voters are not spread: %+v", status.Members)
		}
	})
	s.stage("deleting the leader's pod loses nothing", func(s site) {
		before, leader := s.pods(), s.ready().Status.Leader
		s.kubectl("delete", "pod", leader, "--wait=false")
		s.await("a new leader", func(status v1alpha1.ZKEnsembleStatus) bool { return status.Leader != "" && status.Leader != leader })
		s.awaitReplaced(before, leader)
		s.expectStatusToAgreeWithMembers()
		s.expectNode("orders", "/greeting", "hello")
	})
	s.stage("deleting every pod loses nothing", func(s site) {
		s.deleteAllPods()
		s.expectStatusToAgreeWithMembers()
		s.expectNode("orders", "/greeting", "hello")
		s.expectEqualDigests()
	})
}

func (s site) deleteAllPods() {
	before := s.pods()
	s.kubectl("delete", "pods", "--wait=false", "-l", v1alpha1.LabelEnsemble)
	s.awaitReplaced(before, slices.Collect(maps.Keys(before))...)
}

func since(start time.Time) time.Duration { return time.Since(start).Round(10 * time.Millisecond) }
