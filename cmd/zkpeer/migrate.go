package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/migrate"
	"github.com/zkensemble/zkensemble/peer/quorum"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

func newMigrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Check or reconfigure an Apache ensemble whose data is to move",
		Long:  "Both commands log in as the digest user in ZK_USERNAME and ZK_PASSWORD, if those are set.",
	}
	cmd.AddCommand(newCheckCommand(), newReconfigCommand())
	return cmd
}

func oldEnsemble(connectString string) migrate.Ensemble {
	e := migrate.Ensemble{Servers: strings.Fields(strings.ReplaceAll(connectString, ",", " "))}
	// A Secret made from a file often ends in a newline.
	if user := strings.TrimSpace(os.Getenv("ZK_USERNAME")); user != "" {
		e.Digest = user + ":" + strings.TrimRight(os.Getenv("ZK_PASSWORD"), "\r\n")
	}
	return e
}

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check CONNECT_STRING [JOINER_LINE...]",
		Short: "Say what forbids a move, and change nothing",
		Long:  "With the server lines of the members that would join, also check all that a live move needs.",
		Args:  cobra.MinimumNArgs(1),
	}
	var t migrate.Target
	usual := zoocfg.Default()
	cmd.Flags().IntVar(&t.MaxBuffer, "max-buffer", usual.MaxBuffer, "the new ensemble's jute.maxbuffer")
	cmd.Flags().DurationVar(&t.MaxSessionTimeout, "max-session-timeout", usual.MaxSessionTimeout, "the new ensemble's maxSessionTimeout")
	cmd.Flags().BoolVar(&t.ChoseSkipACL, "chose-skip-acl", false, "the new ensemble's skipACL has been chosen, so the old one's does not matter")
	cmd.Flags().StringVar(&t.CallBack, "call-back", "", "this machine's `host:port`, for the old members to call as they would a joiner")
	return withReport(cmd, func(args []string) (checked adminapi.Checked, _ []string, err error) {
		if len(args) > 1 {
			joiners, err := quorum.Parse(strings.Join(args[1:], "\n"))
			if err != nil {
				return checked, nil, err
			}
			t.Joiners = joiners.Members()
		}
		checked, err = oldEnsemble(args[0]).Check(cmd.Context(), t)
		return checked, append([]string{fmt.Sprintf("nothing forbids the move; jute.maxbuffer is %d there", checked.MaxBuffer)}, checked.Warnings...), err
	})
}

func newReconfigCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "reconfig CONNECT_STRING VERSION SERVER_LINE...",
		Short: "Replace the membership, if it still has this version",
		Args:  cobra.MinimumNArgs(3),
		RunE: func(cmd *cobra.Command, args []string) error {
			from, err := quorum.ParseVersion(args[1])
			if err != nil {
				return err
			}
			next, err := quorum.Parse(strings.Join(args[2:], "\n"))
			if err != nil {
				return err
			}
			return oldEnsemble(args[0]).Reconfigure(cmd.Context(), next, from)
		},
	}
}
