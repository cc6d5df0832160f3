package controllers

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/controllers/plan"
	"github.com/zkensemble/zkensemble/controllers/render"
)

const (
	backupKind = "ZKBackup"
	// maxTaskError is all that the kubelet keeps of a container's last output.
	maxTaskError = 2048
)

func observeTasks(ctx context.Context, reader client.Reader, s *snapshot) error {
	var list corev1.PodList
	if err := s.listLabelled(ctx, reader, &list, s.names.Tasks()); err != nil {
		return err
	}
	s.Tasks = map[string]plan.Task{}
	for _, pod := range list.Items {
		if pod.Labels[v1alpha1.LabelTaskOf] != "" {
			s.taskPods = append(s.taskPods, pod)
			s.Tasks[pod.Name] = observeTask(&pod)
		}
	}
	return nil
}

// observeTask looks at the container, since an injected sidecar may keep the pod running for ever.
func observeTask(pod *corev1.Pod) (t plan.Task) {
	if pod.DeletionTimestamp != nil {
		return t
	}
	t.Trouble = observePod(pod).Trouble
	for _, c := range pod.Status.ContainerStatuses {
		if c.Name != render.Container {
			continue
		}
		t.Failures = int(c.RestartCount)
		exit := c.State.Terminated
		if exit != nil || c.State.Waiting != nil && c.LastTerminationState.Terminated != nil {
			t.Failures++
		}
		if exit != nil && exit.ExitCode == 0 {
			return plan.Task{Succeeded: true, Output: exit.Message}
		} else if exit == nil {
			exit = c.LastTerminationState.Terminated
		}
		if exit != nil {
			lines := strings.TrimPrefix(strings.TrimSpace(exit.Message), "zkpeer: ")
			if t.Error = clip(strings.ReplaceAll(lines, "\n", "; "), maxTaskError); t.Error == "" {
				t.Error = fmt.Sprintf("it exited with status %d (%s)", exit.ExitCode, exit.Reason)
			}
		}
	}
	return t
}

// runTasks makes these the only tasks whose owner is of the given kind.
func (r *reconciler) runTasks(ctx context.Context, s *snapshot, ownerKind string, wanted []render.Task) error {
	for _, pod := range s.taskPods {
		owner := metav1.GetControllerOf(&pod)
		if owner == nil || owner.Kind != ownerKind || pod.DeletionTimestamp != nil {
			continue
		}
		// A pod that has failed as a whole, by eviction, is never started again.
		if pod.Status.Phase != corev1.PodFailed && slices.ContainsFunc(wanted, func(t render.Task) bool { return t.Name == pod.Name }) {
			continue
		}
		if ownerKind == backupKind {
			secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
			if err := r.client.Delete(ctx, secret); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
		if err := r.client.Delete(ctx, &pod, client.Preconditions{UID: &pod.UID}); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	for _, t := range wanted {
		if _, exists := s.Tasks[t.Name]; !exists {
			if err := r.startTask(ctx, s, t); err != nil {
				return fmt.Errorf("start the pod %s: %w", t.Name, err)
			}
		}
	}
	return nil
}

func (r *reconciler) startTask(ctx context.Context, s *snapshot, t render.Task) error {
	pod, err := s.TaskPod(t)
	if err != nil {
		return stalled(v1alpha1.ReasonInvalidSpec, err)
	}
	pod.OwnerReferences = controlledBy(ensembleKind, s.ZKEnsemble)
	var objects []client.Object
	for i := range t.Claims {
		objects = append(objects, &t.Claims[i])
	}
	if t.Backup != nil {
		certificate, key, err := s.Identity.Keyring.Backup(s.Identity.ID, s.Now, plan.BackupDeadline)
		if err != nil {
			return err
		}
		secret := s.BackupSecret(t, certificate, key)
		pod.OwnerReferences = controlledBy(backupKind, t.Backup)
		secret.OwnerReferences = pod.OwnerReferences
		objects = append(objects, secret)
	}
	for _, object := range append(objects, pod) {
		if err := r.client.Create(ctx, object); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	return nil
}

func controlledBy(kind string, owner client.Object) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: v1alpha1.GroupVersion.String(), Kind: kind, Name: owner.GetName(), UID: owner.GetUID(), Controller: new(true)}}
}
