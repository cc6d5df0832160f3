package main

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/cmd/internal/show"
	"github.com/zkensemble/zkensemble/cmd/internal/version"
	"github.com/zkensemble/zkensemble/controllers/render"
	"github.com/zkensemble/zkensemble/peer/adminapi"
)

const (
	logLines = 10_000
	// gatherTimeout keeps a dead node from holding up the report that is about it.
	gatherTimeout = 20 * time.Second
)

// reportedKinds have no Secret or ConfigMap among them.
var reportedKinds = map[string]string{
	"Pod": "v1", "PersistentVolumeClaim": "v1", "Service": "v1", "StatefulSet": "apps/v1",
	"PodDisruptionBudget": "policy/v1", "NetworkPolicy": "networking.k8s.io/v1",
}

// report gathers files side by side. What cannot be had is noted, and stops nothing.
type report struct {
	*plugin
	ensemble  *v1alpha1.ZKEnsemble
	progress  func(string)
	gathering sync.WaitGroup

	mu      sync.Mutex
	files   map[string][]byte
	missing []string
}

func (p *plugin) reportCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "report [ENSEMBLE]", Short: "Write one archive for a bug report, with no secrets or node data", Args: cobra.MaximumNArgs(1)}
	file := cmd.Flags().StringP("file", "f", "", "the archive, which must not exist; by default ENSEMBLE-TIME.tar.gz")
	return p.onEnsemble(cmd, func(ctx context.Context, e *v1alpha1.ZKEnsemble) error {
		name := e.Name + time.Now().UTC().Format("-20060102-150405")
		out, err := os.OpenFile(cmp.Or(*file, name+".tar.gz"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		say, done := show.Progress(p.errOut)
		r := &report{plugin: p, ensemble: e, progress: say, files: map[string][]byte{"version.txt": []byte("kubectl-zk " + version.String() + "\n")}}
		r.gatherAll(ctx)
		done()
		if err := errors.Join(ctx.Err(), r.write(out, name), out.Close()); err != nil {
			return errors.Join(err, os.Remove(out.Name()))
		}
		outcome := struct {
			File    string   `json:"file"`
			Missing []string `json:"missing"`
		}{out.Name(), orEmpty(r.missing)}
		return result(p, outcome, func() error {
			for _, line := range r.missing {
				p.say("Warning: left out %s", line)
			}
			_, err := fmt.Fprintln(p.out, show.Line(out.Name()))
			return err
		})
	})
}

func (r *report) gather(name string, fetch func() ([]byte, error)) {
	r.gathering.Go(func() {
		content, err := fetch()
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.progress(name); err != nil {
			r.missing = append(r.missing, fmt.Sprintf("%s: %v", name, err))
		} else if len(content) > 0 {
			r.files[name] = content
		}
	})
}

func (r *report) gatherAll(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, gatherTimeout)
	defer cancel()
	e := r.ensemble
	named := func(name string) bool { return name == e.Name }
	r.gatherObjects(ctx, v1alpha1.GroupVersion.String(), "ZKEnsemble", named, []string{"metadata", "name"})
	for _, kind := range []string{"ZKBackup", "ZKRecovery"} {
		r.gatherObjects(ctx, v1alpha1.GroupVersion.String(), kind, named, []string{"spec", "ensemble"})
	}
	r.gatherObjects(ctx, "v1", "Event", r.concerns, []string{"involvedObject", "name"})
	for kind, apiVersion := range reportedKinds {
		r.gatherObjects(ctx, apiVersion, kind, named, []string{"metadata", "labels", v1alpha1.LabelEnsemble}, client.MatchingLabels(render.NamesOf(e).Owned()))
	}
	r.gather("members", func() ([]byte, error) {
		pods, err := r.pods(ctx, e)
		for _, pod := range pods {
			member := r.admin(ctx, pod.Name)
			r.gather(pod.Name+"/status.json", func() ([]byte, error) { return fetch(ctx, member, adminapi.PathStatus) })
			r.gather(pod.Name+"/metrics.txt", func() ([]byte, error) { return fetch(ctx, member, "/metrics") })
			r.gatherLogs(ctx, pod, render.Container, scrubMemberLog)
		}
		return nil, err
	})
	r.gather("the operator's logs", func() ([]byte, error) {
		pods, err := r.core.Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=" + render.Manager})
		if err != nil {
			return nil, err
		}
		for _, pod := range pods.Items {
			if pod.DeletionTimestamp == nil {
				r.gatherLogs(ctx, pod, render.Manager, func(log []byte) []byte { return linesAbout(log, e.Namespace, e.Name) })
			}
		}
		return nil, nil
	})
	r.gathering.Wait()
	slices.Sort(r.missing)
	if len(r.missing) > 0 {
		r.files["missing.txt"] = []byte(strings.Join(r.missing, "\n") + "\n")
	}
}

// concerns reports whether an object of this name is the ensemble, or one of its pods, claims or StatefulSets.
func (r *report) concerns(name string) bool {
	names := render.NamesOf(r.ensemble)
	volume, pod, _ := strings.Cut(name, "-")
	_, isPod := names.SeatOfPod(name)
	_, isClaim := names.SeatOfPod(pod)
	_, isVolume := render.Volumes(r.ensemble.Spec.Storage)[render.Volume(volume)]
	return isPod || isClaim && isVolume || name == names.Set(render.Voters) || name == names.Set(render.Observers)
}

// gatherObjects takes those of a kind whose given field is wanted.
func (r *report) gatherObjects(ctx context.Context, apiVersion, kind string, wanted func(string) bool, field []string, options ...client.ListOption) {
	r.gather(kind+".yaml", func() ([]byte, error) {
		list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": apiVersion, "kind": kind + "List"}}
		if err := r.kube.List(ctx, list, append(options, client.InNamespace(r.namespace))...); err != nil {
			return nil, err
		}
		var objects []map[string]any
		for _, item := range list.Items {
			if value, _, _ := unstructured.NestedString(item.Object, field...); wanted(value) {
				scrub(item.Object)
				objects = append(objects, item.Object)
			}
		}
		if len(objects) == 0 {
			return nil, nil
		}
		return yaml.Marshal(objects)
	})
}

// gatherLogs leaves sidecars out, since nothing is known of what they log.
func (r *report) gatherLogs(ctx context.Context, pod corev1.Pod, container string, clean func([]byte) []byte) {
	restarted := slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.Name == container && c.RestartCount > 0 })
	for name, previous := range map[string]bool{"log.txt": false, "previous-log.txt": true} {
		if restarted || !previous {
			r.gather(pod.Name+"/"+name, func() ([]byte, error) {
				options := &corev1.PodLogOptions{Container: container, Previous: previous, TailLines: new(int64(logLines))}
				log, err := r.core.Pods(pod.Namespace).GetLogs(pod.Name, options).DoRaw(ctx)
				return clean(log), err
			})
		}
	}
}

func fetch(ctx context.Context, member adminapi.Client, path string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, member.URL+path, nil)
	if err != nil {
		return nil, err
	}
	resp, err := member.HTTP.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return io.ReadAll(resp.Body)
}

func (r *report) write(out io.Writer, dir string) error {
	zipped := gzip.NewWriter(out)
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(r.files)) {
		if err := archive.WriteHeader(&tar.Header{Name: path.Join(dir, name), Size: int64(len(r.files[name])), Mode: 0o600, ModTime: time.Now()}); err != nil {
			return err
		}
		if _, err := archive.Write(r.files[name]); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), zipped.Close())
}
