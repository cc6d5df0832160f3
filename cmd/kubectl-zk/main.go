// Command kubectl-zk is the kubectl plugin for ensembles. It acts with the user's own permissions.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/zkensemble/zkensemble/cmd/internal/show"
	"github.com/zkensemble/zkensemble/cmd/internal/version"
)

func main() {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	root := newRootCommand()
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl_complete-") { // kubectl asks a program of this name for completions.
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, os.Args[1:]...))
	}
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "error:", show.Lines(err.Error()))
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "kubectl-zk",
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl zk"},
		Short:         "See and manage ZooKeeper ensembles",
		Long:          "See and manage ZooKeeper ensembles. An [ENSEMBLE] may be left out if the namespace has only one.",
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.CompletionOptions.DisableDefaultCmd = true // kubectl's own script does the asking.
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	p := &plugin{}
	rules, overrides, flags := clientcmd.NewDefaultClientConfigLoadingRules(), &clientcmd.ConfigOverrides{}, root.PersistentFlags()
	flags.StringVar(&rules.ExplicitPath, "kubeconfig", "", "Path to the kubeconfig file")
	clientcmd.BindOverrideFlags(overrides, flags, clientcmd.RecommendedConfigOverrideFlags(""))
	for _, name := range []string{clientcmd.FlagUsername, clientcmd.FlagPassword} { // They would be taken for ZooKeeper's.
		cobra.CheckErr(flags.MarkHidden(name))
	}
	p.kubeconfig = clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
	p.format.Bind(root)
	root.AddCommand(p.statusCommand(), p.electionsCommand(), p.handoffCommand(), p.restartCommand(), p.replaceCommand(),
		p.backupCommand(), p.reportCommand(), p.lsCommand(), p.getCommand(), p.treeCommand(), p.topCommand())
	return root
}
