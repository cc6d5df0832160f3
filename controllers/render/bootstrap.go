package render

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/peer/quorum"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

// effective returns what the members will make of their zoo.cfg. If that is invalid, [Ensemble.Objects] says so, and no task runs.
func (e Ensemble) effective() zoocfg.Config {
	_, cfg, _ := e.zooCfg(Shape{})
	return cfg
}

// ChoseSkipACL reports whether a person has set skipACL, to either value.
func (e Ensemble) ChoseSkipACL() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(e.Spec.Config)), func(key string) bool { return zoocfg.CanonicalKey(key) == "skipACL" })
}

// fillTask begins a task that writes a member's first history.
func (e Ensemble) fillTask(s Seat) *Task {
	n, cfg := NamesOf(e.ZKEnsemble), e.effective()
	t := newTask("restore", reportFlag, "--max-buffer="+strconv.Itoa(cfg.MaxBuffer), "--skip-acl="+strconv.FormatBool(cfg.SkipACL))
	t.heavy = true
	for _, v := range slices.Sorted(maps.Keys(Volumes(e.Spec.Storage))) {
		t.mountClaim(n.Claim(v, s), e.volumeMount(v))
	}
	if e.Spec.Storage.Log != nil {
		t.arg("--log-dir=" + LogVolume.dir())
	}
	for _, claim := range e.claimTemplates() {
		claim.Namespace, claim.Name, claim.Labels = e.Namespace, n.Claim(Volume(claim.Name), s), n.Selector(s.Group)
		t.Claims = append(t.Claims, claim)
	}
	return t
}

// RestoreTask makes the first voter an ensemble by itself, which the others then join.
func (e Ensemble) RestoreTask() Task {
	from, first := e.Bootstrap().Restore, Seat{Group: Voters}
	t := e.fillTask(first)
	t.arg("--alone="+NamesOf(e.ZKEnsemble).Server(first).String(), "--sha256="+from.SHA256)
	source := t.reach(from.BackupPlace, true) + "/" + from.File
	if from.LogClaim != nil {
		t.arg("--source-log-dir=" + t.reachClaim(*from.LogClaim, sourceLogDir, true))
	}
	t.arg(source, DataVolume.dir())
	return e.named("restore", t)
}

// AdoptTask copies the history on one of a predecessor's claims to a directory beside it.
func (e Ensemble) AdoptTask(s Seat, hasLogClaim bool) Task {
	n, t := NamesOf(e.ZKEnsemble), e.fillTask(s)
	// The data claim is there already. If it has gone, a blank one must not take its place.
	t.Claims = slices.DeleteFunc(t.Claims, func(c corev1.PersistentVolumeClaim) bool { return c.Name == n.Claim(DataVolume, s) })
	original := v1alpha1.ClaimPath{Name: n.Claim(DataVolume, s)}
	if n.predecessor == v1alpha1.Bitnami {
		original.Path = "data"
	}
	if hasLogClaim {
		t.arg("--source-log-dir=" + t.reachClaim(v1alpha1.ClaimPath{Name: n.FormerLogClaim(s)}, sourceLogDir, true))
	}
	t.arg("--adopt", t.reachClaim(original, placeDir, true), DataVolume.dir())
	return e.named("adopt-"+strconv.Itoa(s.Ordinal), t)
}

func (e Ensemble) checkTask(connectString string) *Task {
	cfg := e.effective()
	return newTask("migrate", "check", reportFlag, "--max-buffer="+strconv.Itoa(cfg.MaxBuffer), "--max-session-timeout="+cfg.MaxSessionTimeout.String(),
		"--chose-skip-acl="+strconv.FormatBool(e.ChoseSkipACL()), connectString)
}

// AdoptionCheckTask checks the predecessor while it still runs.
func (e Ensemble) AdoptionCheckTask() Task {
	return e.named("check", e.checkTask(fmt.Sprintf("%s.%s.svc:%d", NamesOf(e.ZKEnsemble).FormerService(), e.Namespace, ClientPort)))
}

// MigrationCheckTask checks the old ensemble from where a member would stand. It is run again for each step that is asked for.
func (e Ensemble) MigrationCheckTask() Task {
	n, m := NamesOf(e.ZKEnsemble), e.Bootstrap().Migrate
	t := e.checkTask(m.From)
	t.amongMembers = true
	t.env(fieldVar("POD_NAME", "metadata.name"))
	t.arg(fmt.Sprintf("--call-back=$(POD_NAME).%s.%s.svc:%d", n.peers(), n.namespace, electionPort))
	for _, s := range Voters.Seats(int(e.Spec.Replicas)) {
		t.arg(n.Server(s).String())
	}
	t.logIn(m)
	return e.named("check", t, string(m.Step))
}

// ReconfigTask has an old member that leads replace the membership.
func (e Ensemble) ReconfigTask(next *quorum.Config, from quorum.Version) Task {
	m := e.Bootstrap().Migrate
	t := newTask("migrate", "reconfig", m.From, from.String())
	t.arg(strings.Fields(next.Lines())...)
	t.logIn(m)
	return e.named("reconfig", t)
}

func (t *Task) logIn(m *v1alpha1.Migrate) {
	if secret := m.CredentialsSecretName; secret != "" {
		t.env(secretVar("ZK_USERNAME", secret, corev1.BasicAuthUsernameKey, false), secretVar("ZK_PASSWORD", secret, corev1.BasicAuthPasswordKey, false))
	}
}
