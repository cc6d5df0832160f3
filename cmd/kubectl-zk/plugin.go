package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/zkensemble/zkensemble/api/v1alpha1"
	"github.com/zkensemble/zkensemble/cmd/internal/show"
)

// plugin is what all commands share. All but the first two fields are set by connect.
type plugin struct {
	kubeconfig clientcmd.ClientConfig
	format     show.Format

	out, errOut io.Writer
	namespace   string
	config      *rest.Config
	kube        client.Client
	core        corev1client.CoreV1Interface
}

func (p *plugin) connect(cmd *cobra.Command) (err error) {
	p.out, p.errOut = cmd.OutOrStdout(), cmd.ErrOrStderr()
	if p.config, err = p.kubeconfig.ClientConfig(); err != nil {
		return err
	}
	if p.namespace, _, err = p.kubeconfig.Namespace(); err != nil {
		return err
	}
	p.config.QPS = -1
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return err
	}
	if p.kube, err = client.New(p.config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	p.core, err = corev1client.NewForConfig(p.config)
	return err
}

// onEnsemble has a command take an ensemble's name as its first argument, which may be missing if cmd.Args allows.
func (p *plugin) onEnsemble(cmd *cobra.Command, run func(context.Context, *v1alpha1.ZKEnsemble) error) *cobra.Command {
	cmd.ValidArgsFunction = p.complete(func(e v1alpha1.ZKEnsemble) []string { return []string{e.Name} })
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		e, err := p.open(cmd, args)
		if err != nil {
			return err
		}
		return run(cmd.Context(), e)
	}
	return cmd
}

// open connects, and returns the ensemble that is named, or else the only one.
func (p *plugin) open(cmd *cobra.Command, name []string) (*v1alpha1.ZKEnsemble, error) {
	if err := p.connect(cmd); err != nil {
		return nil, err
	}
	if len(name) > 0 {
		return p.ensemble(cmd.Context(), name[0])
	}
	all, err := p.ensembles(cmd.Context())
	switch {
	case err != nil:
		return nil, err
	case len(all) == 0:
		return nil, fmt.Errorf("the namespace %s has no ensemble", p.namespace)
	case len(all) == 1:
		return &all[0], nil
	}
	var names []string
	for _, e := range all {
		names = append(names, e.Name)
	}
	return nil, fmt.Errorf("name one of the ensembles in %s: %s", p.namespace, strings.Join(names, ", "))
}

func (p *plugin) ensemble(ctx context.Context, name string) (*v1alpha1.ZKEnsemble, error) {
	e := &v1alpha1.ZKEnsemble{}
	return e, explainNoCRD(p.kube.Get(ctx, p.key(name), e))
}

func (p *plugin) ensembles(ctx context.Context) ([]v1alpha1.ZKEnsemble, error) {
	var list v1alpha1.ZKEnsembleList
	err := p.kube.List(ctx, &list, client.InNamespace(p.namespace))
	return list.Items, explainNoCRD(err)
}

func explainNoCRD(err error) error {
	if meta.IsNoMatchError(err) {
		return fmt.Errorf("the operator is not installed on this cluster: %w", err)
	}
	return err
}

func (p *plugin) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: p.namespace, Name: name}
}

// complete offers names that come from the namespace's ensembles, as a first argument.
func (p *plugin) complete(names func(v1alpha1.ZKEnsemble) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, _ string) (offers []string, _ cobra.ShellCompDirective) {
		if len(args) == 0 && p.connect(cmd) == nil {
			all, _ := p.ensembles(cmd.Context())
			for _, e := range all {
				offers = append(offers, names(e)...)
			}
		}
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
}

func podNames(e v1alpha1.ZKEnsemble) (names []string) {
	for _, m := range e.Status.Members {
		names = append(names, m.Name)
	}
	return names
}

func (p *plugin) offerPods(cmd *cobra.Command, flag string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return p.complete(podNames)(cmd, nil, typed)
	}))
}

func memberOf(e *v1alpha1.ZKEnsemble, pod string) (v1alpha1.MemberStatus, error) {
	for _, m := range e.Status.Members {
		if m.Name == pod {
			return m, nil
		}
	}
	return v1alpha1.MemberStatus{}, fmt.Errorf("%s is not a member of %s, which has: %s", pod, e.Name, strings.Join(podNames(*e), ", "))
}

// say prints a line that is not the command's result.
func (p *plugin) say(format string, args ...any) {
	fmt.Fprintln(p.errOut, show.Line(fmt.Sprintf(format, args...)))
}

// result prints a value as JSON, or else has asText print it.
func result[T any](p *plugin, value T, asText func() error) error {
	if p.format.JSON {
		return show.JSON(p.out, value, "  ")
	}
	return asText()
}
