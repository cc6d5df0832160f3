//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
)

// predecessor is real Apache ZooKeeper with the names, labels, user and directories that a chart or an operator gives it.
type predecessor struct {
	from                       v1alpha1.Predecessor
	name, service, labels      string
	security, mount, dataDir   string
	logVolume                  bool
	settings                   []string
	config, complaintWithoutIt string
}

var (
	bitnami = predecessor{
		from: v1alpha1.Bitnami, name: "orders", service: "orders", labels: "app.kubernetes.io/name: zookeeper, app.kubernetes.io/component: zookeeper",
		security: "runAsUser: 1001, fsGroup: 1001", mount: "/bitnami/zookeeper", dataDir: "/bitnami/zookeeper/data", logVolume: true,
		settings: []string{"dataLogDir=/log", "maxSessionTimeout=300000"}, config: "maxSessionTimeout: 300000", complaintWithoutIt: "set maxSessionTimeout to 300000",
	}
	pravega = predecessor{
		from: v1alpha1.Pravega, name: "orders", service: "orders-client", labels: "app: orders, uid: its-uid", security: "runAsUser: 0", mount: "/data", dataDir: "/data",
		settings: []string{"reconfigEnabled=true", "skipACL=yes"}, config: `skipACL: "no"`, complaintWithoutIt: "skipACL",
	}
	reconfigurable = predecessor{
		name: "old", service: "old", labels: "app: old", security: "runAsUser: 1000, fsGroup: 1000", mount: "/data", dataDir: "/data",
		settings: []string{"reconfigEnabled=true", "DigestAuthenticationProvider.superDigest=super:D/InIHSb7yEEbrWz8b9l71RjZJU="}, // super:test
	}
)

func (p predecessor) start(s site) {
	args := append([]string{p.dataDir, "tickTime=2000", "initLimit=10", "syncLimit=5", "standaloneEnabled=false", "quorumListenOnAllIPs=true",
		"maxClientCnxns=0", "4lw.commands.whitelist=srvr,mntr"}, p.settings...)
	for i := range 3 {
		args = append(args, fmt.Sprintf("server.%d=%s-%d.%[2]s-headless.%[4]s.svc:2888:3888;2181", i+1, p.name, i, s.namespace))
	}
	encoded, err := json.Marshal(args)
	s.must(err)
	const claim = "{metadata: {name: %s}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}}},"
	mounts, claims := "{name: tmp, mountPath: /tmp}, {name: data, mountPath: "+p.mount+"}", fmt.Sprintf(claim, "data")
	if p.logVolume {
		mounts, claims = mounts+", {name: data-log, mountPath: /log}", claims+fmt.Sprintf(claim, "data-log")
	}
	s.kubectl("label", "namespace", s.namespace, "pod-security.kubernetes.io/enforce-")
	s.apply(fmt.Sprintf(`
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Service, metadata: {name: %[2]s}, spec: {selector: {%[3]s}, ports: [{port: 2181}]}}
- {apiVersion: v1, kind: Service, metadata: {name: %[1]s-headless}, spec: {selector: {%[3]s}, clusterIP: None, publishNotReadyAddresses: true}}
- {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: %[1]s}, spec: {replicas: 3, serviceName: %[1]s-headless, podManagementPolicy: Parallel,
   selector: {matchLabels: {%[3]s}}, volumeClaimTemplates: [%[4]s], template: {metadata: {labels: {%[3]s}}, spec: {securityContext: {%[5]s},
   affinity: {%[8]s}, volumes: [{name: tmp, emptyDir: {}}],
   containers: [{name: zookeeper, image: "localhost/zkensemble/apache:test", args: %[6]s, volumeMounts: [%[7]s]}]}}}}`,
		p.name, p.service, p.labels, claims, p.security, encoded, mounts, offSafeNode()))
	s.Cleanup(func() {
		for i := 0; i < 3 && s.Failed(); i++ {
			out, _ := s.kubectlCommand("logs", "--tail=100", fmt.Sprint(p.name, "-", i)).CombinedOutput()
			s.Logf("%s-%d:\n%s", p.name, i, out)
		}
	})
	p.awaitModes(s, "leader", "follower")
}

// awaitModes waits until each member is in one of these.
func (p predecessor) awaitModes(s site, modes ...string) {
	s.Helper()
	for i := range 3 {
		s.eventually(fmt.Sprint(p.name, "-", i, " to be one of ", modes), func() bool {
			return s.pod(fmt.Sprint(p.name, "-", i)).Status.Phase == corev1.PodRunning && s.isIn(p.host(i), modes)
		})
	}
}

func (s site) isIn(host string, modes []string) bool {
	out, _ := s.probeCommand("srvr", host).Output()
	for _, mode := range modes {
		if strings.Contains(string(out), "Mode: "+mode) {
			return true
		}
	}
	time.Sleep(time.Second) // Asking takes processor time that Java needs.
	return false
}

func (p predecessor) host(i int) string { return fmt.Sprintf("%s-%d.%[1]s-headless", p.name, i) }

func (p predecessor) remove(s site) {
	s.kubectl("delete", "statefulset/"+p.name, "service/"+p.service, "service/"+p.name+"-headless", "--cascade=foreground")
}

func (p predecessor) adopt(s site) {
	p.start(s)
	s.plant(p.service)
	clients := startLoadOn(s, p.service)
	s.declare(hasty, "bootstrap: {adopt: {from: "+string(p.from)+"}}")
	s.awaitCondition(v1alpha1.ConditionStalled, p.complaintWithoutIt)
	s.change("{config: {" + p.config + "}}")
	s.awaitCondition(v1alpha1.ConditionReconciling, "the check has passed")

	clients.hold(s)
	tree := s.probe("tree", p.service)
	stopped := time.Now()
	p.remove(s)
	s.awaitCondition(v1alpha1.ConditionAvailable, "")
	s.Log("the stop lasted", time.Since(stopped))
	s.ready()
	s.expectTree(p.service, tree)
	s.expectNode(p.host(1), "/app", "data of /app")
	clients.check(s)
	s.must(clients.ask.Close())

	s.probe("create", p.service, "/app/after", "")
	s.kubectl("delete", "zke", "orders", "--cascade=foreground")
	s.declare(hasty, "bootstrap: {adopt: {from: "+string(p.from)+"}}")
	s.awaitCondition(v1alpha1.ConditionStalled, "adopted before")
	s.kubectl("delete", "zke", "orders")
	s.eventually("its names to be free", func() bool { return s.kubectl("get", "pod,svc,sts", "-o=name", "-l", v1alpha1.LabelEnsemble) == "" })
	p.start(s)
	if back := s.probe("tree", p.service); !cmp.Equal(planted(back), planted(tree)) {
		s.Errorf("the original files now hold %q, want %q", planted(back), planted(tree))
	}
}

func planted(tree string) []string {
	return slices.DeleteFunc(strings.Split(tree, "\n"), func(line string) bool { return !strings.HasPrefix(line, "/app") })
}

func moveLive(s site) {
	old := reconfigurable
	old.start(s)
	s.plant("old")
	clients := startLoadOn(s, "old")
	watched := make(chan string, 1)
	go func() {
		out, err := s.probeCommand("watch", "old", "/app/b").CombinedOutput()
		watched <- fmt.Sprint(string(out), err)
	}()
	step := func(to v1alpha1.MigrationStep, mention string) {
		s.change("{bootstrap: {migrate: {step: " + string(to) + "}}}")
		s.awaitCondition(v1alpha1.ConditionReconciling, mention)
	}
	expectSameTrees := func() {
		clients.check(s)
		clients.hold(s)
		s.expectTree("orders", s.probe("tree", old.host(0)))
		clients.check(s)
	}
	s.declare(hasty, "firstID: 11, bootstrap: {migrate: {from: 'old:2181'}}")
	s.awaitCondition(v1alpha1.ConditionStalled, "may not reconfigure")
	s.kubectl("create", "secret", "generic", "super", "--from-literal=username=super", "--from-literal=password=test")
	s.change("{bootstrap: {migrate: {credentialsSecretName: super}}}")
	s.awaitCondition(v1alpha1.ConditionReconciling, "the check has passed")

	step(v1alpha1.StepMove, "the votes have moved")
	old.awaitModes(s, "observer")
	expectSameTrees()

	step(v1alpha1.StepRollBack, "have their votes back")
	s.awaitCondition(v1alpha1.ConditionAvailable, "of the old ensemble leads")
	old.awaitModes(s, "leader", "follower")
	s.backUpToClaim() // Through a member that follows Apache.
	expectSameTrees()

	step(v1alpha1.StepMove, "the votes have moved")
	s.kubectl("patch", "service", "old", "--type=json", `--patch=[{"op": "replace", "path": "/spec/selector", "value": {"zkensemble.io/ensemble": "orders", "zkensemble.io/in-service": "true"}}]`)
	s.kubectl("delete", "statefulset", "old", "--cascade=foreground")
	clients.check(s)
	step(v1alpha1.StepFinish, "")
	s.ready()
	if config := s.kubectl("get", "configmap", "orders-config", "-o=jsonpath={.data}"); !strings.Contains(config, "sessionPasswords=keyed") || strings.Contains(config, "old-0") {
		s.Errorf("the move is over, and zoo.cfg is %s", config)
	}
	s.probe("set", "orders", "/app/b", "changed")
	s.eventually("the watch that was set on Apache", func() bool { return len(watched) > 0 })
	if event := <-watched; !strings.HasPrefix(event, "EventNodeDataChanged") {
		s.Errorf("the watch ended with %s", event)
	}
	clients.finish(s)
}
