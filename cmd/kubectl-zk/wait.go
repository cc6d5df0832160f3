package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
)

const (
	pollEvery = 250 * time.Millisecond
	// stallGrace lets the operator see a request that may be the cure for a stall.
	stallGrace = 15 * time.Second
)

// waiter follows the operator's work on a request.
type waiter struct {
	*plugin
	wait    bool
	timeout time.Duration
	said    string
}

func (p *plugin) newWaiter(cmd *cobra.Command, timeout time.Duration) *waiter {
	w := &waiter{plugin: p}
	cmd.Flags().BoolVar(&w.wait, "wait", true, "stay until it is done, and print each step")
	cmd.Flags().DurationVar(&w.timeout, "timeout", timeout, "how long to stay")
	return w
}

// progress prints a step unless it is the same as the last.
func (w *waiter) progress(step string) {
	if step != w.said && step != "" {
		w.said = step
		w.say("%s %s", time.Now().Format(time.TimeOnly), step)
	}
}

func (w *waiter) await(ctx context.Context, done wait.ConditionWithContextFunc) error {
	err := wait.PollUntilContextTimeout(ctx, pollEvery, w.timeout, true, done)
	if wait.Interrupted(err) {
		return fmt.Errorf("stopped waiting before it was done; see kubectl zk status: %w", err)
	}
	return err
}

func (w *waiter) awaitEnsemble(ctx context.Context, e *v1alpha1.ZKEnsemble, done func(*v1alpha1.ZKEnsemble) (bool, error)) (now *v1alpha1.ZKEnsemble, err error) {
	unstalled := time.Now()
	err = w.await(ctx, func(ctx context.Context) (bool, error) {
		if now, err = w.ensemble(ctx, e.Name); err != nil {
			return false, err
		}
		ready := now.Status.Readiness()
		if !isReady(now) {
			w.progress(ready.Message)
		}
		if !meta.IsStatusConditionTrue(now.Status.Conditions, v1alpha1.ConditionStalled) {
			unstalled = time.Now()
		} else if time.Since(unstalled) > stallGrace {
			return false, fmt.Errorf("%s is stalled: %s", e.Name, ready.Message)
		}
		return done(now)
	})
	return now, err
}

func isReady(e *v1alpha1.ZKEnsemble) bool {
	return meta.IsStatusConditionTrue(e.Status.Conditions, v1alpha1.ConditionReady)
}

// awaitSuccessors waits until the old pods have gone, and the ensemble has been seen Ready since.
func (w *waiter) awaitSuccessors(ctx context.Context, e *v1alpha1.ZKEnsemble, old []corev1.Pod, request, outcome string) error {
	if !w.wait {
		return w.conclude(e, "asked for "+request)
	}
	gone := false
	now, err := w.awaitEnsemble(ctx, e, func(now *v1alpha1.ZKEnsemble) (bool, error) {
		if gone {
			return isReady(now), nil
		}
		pods, err := w.pods(ctx, e)
		gone = !slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
			return slices.ContainsFunc(old, func(was corev1.Pod) bool { return was.UID == pod.UID })
		})
		return false, err
	})
	if err != nil {
		return err
	}
	return w.conclude(now, outcome)
}

func (w *waiter) conclude(e *v1alpha1.ZKEnsemble, outcome string) error {
	return result(w.plugin, e.Status, func() error {
		_, err := fmt.Fprintln(w.out, outcome)
		return err
	})
}
