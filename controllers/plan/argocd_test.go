package plan

import (
	"fmt"
	"os"
	"strings"
	"testing"

	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

// The script runs in the interpreter that Argo CD uses, on statuses that the planner wrote.
func TestArgoCDHealth(t *testing.T) {
	text, err := os.ReadFile("../../config/argocd/argocd-cm.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var patch corev1.ConfigMap
	if err := yaml.UnmarshalStrict(text, &patch); err != nil {
		t.Fatal(err)
	}
	script := patch.Data["resource.customizations.health.zkensemble.io_ZKEnsemble"]

	for name, c := range map[string]struct {
		given func(*world)
		want  string
	}{
		"serving":     {func(*world) {}, "Healthy"},
		"unseen spec": {func(w *world) { w.Generation++ }, "Progressing"},
		"scaling":     {func(w *world) { w.Spec.Replicas = 5 }, "Progressing"},
		"bad image":   {func(w *world) { w.Spec.Image = missingImage; w.run() }, "Degraded"},
		"no quorum":   {func(w *world) { w.powerOff(w.nodes[0]); w.powerOff(w.nodes[1]) }, "Degraded"},
		"paused":      {func(w *world) { w.Spec.Paused = true }, "Suspended"},
		"hibernated":  {func(w *world) { w.Spec.Hibernated = true; w.run() }, "Suspended"},
	} {
		w := serving(t, 3)
		c.given(w)
		var conditions strings.Builder
		for _, c := range w.status().Conditions {
			fmt.Fprintf(&conditions, "{type = %q, status = %q, reason = %q, message = %q},", c.Type, c.Status, c.Reason, c.Message)
		}
		obj := fmt.Sprintf("obj = {metadata = {generation = %d}, status = {observedGeneration = 0, conditions = {%s}}}\n", w.Generation, &conditions)
		vm := lua.NewState()
		if err := vm.DoString(obj + script); err != nil {
			t.Fatal(err)
		}
		if got := vm.GetField(vm.Get(-1), "status").String(); got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
		vm.Close()
	}
}
