package main

import (
	"os"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/zkensemble/zkensemble/peer"
)

func newDevCommand(newLogger func() logr.Logger) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run three members in one process, on loopback ports 2181 to 2183",
		Args:  cobra.NoArgs,
	}
	dir := cmd.Flags().String("dir", "", "keep the data here; by default it is deleted on exit")
	ports := cmd.Flags().IntSlice("ports", []int{2181, 2182, 2183}, "the members' client ports; 0 is any free one")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if *dir == "" {
			if *dir, err = os.MkdirTemp("", "zkpeer-dev-"); err != nil {
				return err
			}
			defer os.RemoveAll(*dir) //nolint:errcheck // The process is ending, and the directory is temporary.
		}
		configs, err := peer.Local(cmd.Context(), *dir, *ports, newLogger())
		if err != nil {
			return err
		}
		members, ctx := errgroup.WithContext(cmd.Context())
		var addrs []string
		for _, cfg := range configs {
			addrs = append(addrs, cfg.ClientAddr)
			members.Go(func() error { return peer.Run(ctx, cfg) })
		}
		cmd.Printf("Connect to %s. The data is in %s.\n", strings.Join(addrs, ","), *dir)
		return members.Wait()
	}
	return cmd
}
