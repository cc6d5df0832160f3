// Command zkpeer is a ZooKeeper server.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
)

func main() {
	paceCollector()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	if err := newRootCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "zkpeer:", err)
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "zkpeer",
		Short:         "A ZooKeeper server, compatible with Apache's on the wire and on disk",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	verbosity := root.PersistentFlags().CountP("verbose", "v", "log more; twice for each connection")
	newLogger := func() logr.Logger {
		return logr.FromSlogHandler(slog.NewTextHandler(root.ErrOrStderr(), &slog.HandlerOptions{Level: slog.Level(-*verbosity)}))
	}
	root.AddCommand(newServeCommand(newLogger), newDevCommand(newLogger))
	return root
}
