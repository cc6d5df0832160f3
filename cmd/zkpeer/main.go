// Command zkpeer is a ZooKeeper server.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"

	"github.com/zkensemble/zkensemble/cmd/internal/logging"
	"github.com/zkensemble/zkensemble/cmd/internal/show"
	"github.com/zkensemble/zkensemble/cmd/internal/version"
)

func main() {
	paceCollector()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	if err := newRootCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "zkpeer:", show.Lines(err.Error()))
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "zkpeer",
		Short:         "A ZooKeeper server, compatible with Apache's on the wire and on disk",
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	var log logr.Logger
	logs, flags := logging.Options{Level: "info", Format: "text"}, flag.NewFlagSet("", flag.ContinueOnError)
	logs.Bind(flags)
	root.PersistentFlags().AddGoFlagSet(flags)
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		log, err = logs.New(cmd.Context(), cmd.ErrOrStderr())
		return err
	}
	newLogger := func() logr.Logger { return log }
	root.AddCommand(newServeCommand(newLogger), newDevCommand(newLogger), newInspectCommand(), newSaveCommand(), newRestoreCommand(), newMigrateCommand())
	return root
}
