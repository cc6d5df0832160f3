package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os/signal"
	"strings"

	"github.com/spf13/cobra"

	"github.com/zkensemble/zkensemble/cmd/internal/show"
	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/inspect"
)

const timeLayout = "2006-01-02T15:04:05.000Z"

func newInspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect PATH",
		Short: "Verify and describe a data directory, log or snapshot, with no server",
		Long:  "Verify and describe a data directory, a log or a snapshot, Apache's too. Nothing is changed. The exit status is 1 if there is damage.",
		Args:  cobra.ExactArgs(1),
	}
	var format show.Format
	format.Bind(cmd)
	logDir := cmd.Flags().String("log-dir", "", "the dataLogDir, if the logs are not in PATH")
	nodes := cmd.Flags().Bool("nodes", false, "print every node, one to a line")
	txns := cmd.Flags().Bool("transactions", false, "print every transaction, one to a line")
	withData := cmd.Flags().Bool("data", false, "print the data too, and not only its size; JSON always has it")
	cmd.MarkFlagsMutuallyExclusive("nodes", "transactions")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		signal.Reset() // There is nothing to put in order, so the first signal may end it.
		out := bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10)
		p, o, done := printer{out, format.JSON, *withData}, inspect.Options{Path: args[0], LogDir: *logDir}, func() {}
		switch {
		case *nodes:
			o.Node = p.node
		case *txns:
			o.Txn = p.txn
		default:
			o.Begin, done = show.Progress(cmd.ErrOrStderr())
		}
		report, err := inspect.Run(o)
		if done(); err == nil && !*nodes && !*txns {
			err = p.report(report)
		}
		return cmp.Or(out.Flush(), err, verdict(report))
	}
	return cmd
}

func verdict(r inspect.Report) error {
	var faults []error
	for _, f := range r.Files {
		if f.Damage != "" && f.Damage != r.Refusal {
			faults = append(faults, errors.New(f.Damage))
		}
	}
	if r.Refusal != "" {
		faults = append(faults, errors.New("a member would refuse these files: "+r.Refusal))
	}
	return errors.Join(faults...)
}

type printer struct {
	out            io.Writer
	json, withData bool
}

func (p printer) report(r inspect.Report) error {
	if p.json {
		return show.JSON(p.out, r, "  ")
	}
	var rows [][]any
	for _, f := range r.Files {
		condition, txns := cmp.Or(f.Repair, "sound"), ""
		if f.Damage != "" {
			condition = "DAMAGED"
		}
		if f.Transactions > 0 {
			txns = fmt.Sprint(f.Transactions)
		}
		rows = append(rows, []any{f.Path, show.Size(f.Bytes), f.First, f.Last, txns, condition})
	}
	if err := show.Table(p.out, "FILE,SIZE,FIRST,LAST,TRANSACTIONS,CONDITION", rows); err != nil {
		return err
	}
	if e := r.Epochs; e != nil {
		fmt.Fprintf(p.out, "\nThe accepted epoch is %d, and the current one %d.", e.Accepted, e.Current)
	}
	t := r.Tree
	if fmt.Fprintln(p.out); t == nil {
		return nil
	}
	fmt.Fprintf(p.out, "At zxid %s: %d nodes (%d ephemeral), %d sessions, digest %s.\n\n", cmp.Or(t.Zxid, "unknown"), t.Nodes, t.Ephemerals, t.Sessions, t.Digest)
	return show.Subtrees(p.out, t.Largest)
}

func (p printer) node(n adminapi.Node) error {
	if p.json {
		return show.JSON(p.out, n, "")
	}
	line := fmt.Sprintf("%s version=%d mzxid=%s modified=%s", n.Path, n.Version, n.Mzxid, n.Modified.Format(timeLayout))
	if n.EphemeralOwner != "" {
		line += " owner=" + n.EphemeralOwner
	}
	return p.line(line + p.content(n.Data, n.ACL))
}

func (p printer) txn(t inspect.Txn) error {
	if p.json {
		return show.JSON(p.out, t, "")
	}
	parts := []string{fmt.Sprintf("%s %s session=%s cxid=%d %s", t.Zxid, t.Time.Format(timeLayout), t.Session, t.Cxid, p.change(t.Change))}
	for _, c := range t.Changes {
		parts = append(parts, p.change(c))
	}
	return p.line(strings.Join(parts, "; "))
}

func (p printer) change(c inspect.Change) string {
	text := c.Op
	if c.Path != "" {
		text += " " + c.Path
	}
	if c.Ephemeral {
		text += " ephemeral"
	}
	if c.Millis != 0 {
		text += fmt.Sprint(" millis=", c.Millis)
	}
	if c.Error != 0 {
		text += fmt.Sprint(" code=", c.Error)
	}
	return text + p.content(c.Data, c.ACL)
}

func (p printer) content(data []byte, list []adminapi.ACL) (text string) {
	for _, entry := range list {
		text += " acl=" + entry.String()
	}
	switch {
	case len(data) == 0:
		return text
	case p.withData:
		return fmt.Sprintf("%s data=%q", text, data)
	default:
		return fmt.Sprint(text, " bytes=", len(data))
	}
}

func (p printer) line(text string) error {
	_, err := fmt.Fprintln(p.out, show.Line(text))
	return err
}
