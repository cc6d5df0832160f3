package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"

	"github.com/zkensemble/zkensemble/peer"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

func newServeCommand(newLogger func() logr.Logger) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve ZOO_CFG",
		Short: "Run one member in the foreground",
		Long:  "Run one member from an Apache zoo.cfg and the myid in its dataDir. On SIGTERM a leader hands off before it exits.",
		Args:  cobra.ExactArgs(1),
	}
	pod := cmd.Flags().String("pod", "", "the name of a StatefulSet's pod: myid is then its ordinal plus --first-id")
	firstID := cmd.Flags().Int64("first-id", 1, "the myid of the pod with ordinal 0")
	instance := cmd.Flags().String("instance", "", "a name for this process in its status, such as the pod's UID")
	recoveries := cmd.Flags().Int("recoveries", 0, "how often the ensemble has been recovered; files from before the last time are set aside")
	survivor := cmd.Flags().Int64("survivor", -1, "the myid of the member that keeps such files instead, and becomes the only voter")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		id, err := idOfPod(*pod, quorum.ServerID(*firstID))
		if err != nil {
			return err
		}
		cfg, err := peer.Load(args[0], id, newLogger())
		if err != nil {
			return err
		}
		cfg.Instance, cfg.Recovery.Count = *instance, *recoveries
		if *survivor >= 0 {
			cfg.Recovery.Survivor = new(quorum.ServerID(*survivor))
		}
		return peer.Run(cmd.Context(), cfg)
	}
	return cmd
}

// idOfPod returns nil if there is no pod, which leaves the ID to the myid file.
func idOfPod(pod string, first quorum.ServerID) (*quorum.ServerID, error) {
	if pod == "" {
		return nil, nil
	}
	ordinal, err := strconv.ParseUint(pod[strings.LastIndexByte(pod, '-')+1:], 10, 31)
	if err != nil {
		return nil, fmt.Errorf("--pod %q does not end in an ordinal, as in NAME-0", pod)
	}
	return new(first + quorum.ServerID(ordinal)), nil
}
