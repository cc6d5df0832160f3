package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/cmd/internal/show"
	"github.com/zkensemble/zkensemble/controllers/render"
)

// These commands only ask. The operator does the work when it is safe, whether or not the plugin stays to watch.

func (p *plugin) annotate(ctx context.Context, object client.Object, key string, value *string) error {
	var patch strings.Builder // With the UID, it cannot reach a successor of the same name.
	metadata := map[string]any{"uid": object.GetUID(), "annotations": map[string]*string{key: value}}
	if err := show.JSON(&patch, map[string]any{"metadata": metadata}, ""); err != nil {
		return err
	}
	return p.kube.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(patch.String())))
}

func checkActive(e *v1alpha1.ZKEnsemble) error {
	switch {
	case e.Spec.Paused:
		return fmt.Errorf("%s is paused, so the operator would do nothing", e.Name)
	case e.Spec.Hibernated:
		return fmt.Errorf("%s is hibernated", e.Name)
	}
	return nil
}

func (p *plugin) handoffCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "handoff ENSEMBLE", Short: "Have the leader step aside", Args: cobra.ExactArgs(1)}
	to := cmd.Flags().String("to", "", "the `pod` to lead next; by default the operator picks one")
	p.offerPods(cmd, "to")
	w := p.newWaiter(cmd, time.Minute)
	return p.onEnsemble(cmd, func(ctx context.Context, e *v1alpha1.ZKEnsemble) error {
		if err := errors.Join(checkActive(e), checkHandoff(e, *to)); err != nil {
			return err
		}
		if *to == e.Status.Leader {
			return w.conclude(e, *to+" leads already")
		}
		epoch := e.Status.Epoch
		if err := p.annotate(ctx, e, v1alpha1.AnnotationHandoff, new(v1alpha1.HandoffRequest(epoch, *to))); err != nil {
			return err
		}
		if !w.wait {
			return w.conclude(e, "asked for a hand-off")
		}
		now, err := w.awaitEnsemble(ctx, e, func(now *v1alpha1.ZKEnsemble) (bool, error) {
			return now.Status.Epoch > epoch && now.Status.Leader != "", nil
		})
		// A request that was left could take effect long after anyone expected it.
		if err := errors.Join(err, p.annotate(context.WithoutCancel(ctx), e, v1alpha1.AnnotationHandoff, nil)); err != nil {
			return err
		}
		if *to != "" && now.Status.Leader != *to {
			return fmt.Errorf("%s leads now, and not %s; see kubectl zk elections", now.Status.Leader, *to)
		}
		return w.conclude(now, fmt.Sprintf("%s leads epoch %d", now.Status.Leader, now.Status.Epoch))
	})
}

func checkHandoff(e *v1alpha1.ZKEnsemble, to string) error {
	switch {
	case e.Status.Leader == "":
		return fmt.Errorf("%s has no leader", e.Name)
	case to == e.Status.Leader:
		return nil
	case e.Status.ReadyReplicas < 2:
		return errors.New("no other voter is in sync")
	case to == "":
		return nil
	}
	m, err := memberOf(e, to)
	if err == nil && m.Role != v1alpha1.RoleFollower {
		err = fmt.Errorf("%s cannot lead: its role is %s", to, m.Role)
	}
	return err
}

func (p *plugin) restartCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "restart ENSEMBLE", Short: "Restart the members one at a time, the leader last", Args: cobra.ExactArgs(1)}
	w := p.newWaiter(cmd, 30*time.Minute)
	return p.onEnsemble(cmd, func(ctx context.Context, e *v1alpha1.ZKEnsemble) error {
		if err := checkActive(e); err != nil {
			return err
		}
		before, err := p.pods(ctx, e)
		if err != nil {
			return err
		}
		if err := p.annotate(ctx, e, v1alpha1.AnnotationRestart, new(time.Now().UTC().Format(time.RFC3339Nano))); err != nil {
			return err
		}
		return w.awaitSuccessors(ctx, e, before, "a restart", "restarted "+e.Name)
	})
}

func (p *plugin) replaceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "replace POD", Short: "Delete a member's volumes and pod, and have a new member sync in its place",
		Args: cobra.ExactArgs(1), ValidArgsFunction: p.complete(podNames),
	}
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask before deleting the volumes")
	w := p.newWaiter(cmd, 30*time.Minute)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, pod := cmd.Context(), corev1.Pod{}
		if err := p.connect(cmd); err != nil {
			return err
		}
		if err := p.kube.Get(ctx, p.key(args[0]), &pod); err != nil {
			return err
		}
		e, err := p.ensembleOf(ctx, &pod)
		if err != nil {
			return err
		}
		if !*yes && !confirm(cmd, fmt.Sprintf("Delete the volumes of %s in %s?", pod.Name, p.namespace)) {
			return errors.New("nothing was changed; answer yes, or pass --yes")
		}
		if err := p.annotate(ctx, &pod, v1alpha1.AnnotationReplace, new("true")); err != nil {
			return err
		}
		return w.awaitSuccessors(ctx, e, []corev1.Pod{pod}, "a replacement", "replaced "+pod.Name)
	}
	return cmd
}

// ensembleOf returns the ensemble of a member that could be replaced.
func (p *plugin) ensembleOf(ctx context.Context, pod *corev1.Pod) (*v1alpha1.ZKEnsemble, error) {
	group := render.Group(pod.Labels[v1alpha1.LabelGroup])
	if !slices.Contains(render.Groups, group) {
		return nil, fmt.Errorf("%s is not a member of an ensemble", pod.Name)
	}
	e, err := p.ensemble(ctx, pod.Labels[v1alpha1.LabelEnsemble])
	if err != nil {
		return nil, err
	}
	if group == render.Voters && e.Status.Replicas == 1 && pod.Name == render.NamesOf(e).Pod(render.Seat{Group: group}) {
		return nil, fmt.Errorf("%s holds the only copy of the data; scale to 3 voters first", pod.Name)
	}
	return e, checkActive(e)
}

func confirm(cmd *cobra.Command, question string) bool {
	cmd.PrintErr(question + " [y/N] ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case word := <-answer:
		return word == "y" || word == "yes"
	case <-cmd.Context().Done():
		return false
	}
}

// pods returns the members' pods.
func (p *plugin) pods(ctx context.Context, e *v1alpha1.ZKEnsemble) ([]corev1.Pod, error) {
	var list corev1.PodList
	err := p.kube.List(ctx, &list, client.InNamespace(p.namespace), client.MatchingLabels(render.NamesOf(e).Owned()), client.HasLabels{v1alpha1.LabelGroup})
	return list.Items, err
}
