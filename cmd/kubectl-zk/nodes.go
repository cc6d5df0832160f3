package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/zkensemble/zkensemble/cmd/internal/show"
	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/browse"
)

func (v *visitor) walk(ctx context.Context, path string, depth int) (top browse.Entry, err error) {
	err = v.visit(ctx, func(s *browse.Session) (err error) {
		say, done := show.Progress(v.errOut)
		defer done()
		top, err = s.Walk(path, depth, func(found int) { say(fmt.Sprint(found, " nodes")) })
		return err
	})
	return top, err
}

func (p *plugin) lsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "ls [ENSEMBLE] [PATH]", Short: "List a node's children", Args: cobra.MaximumNArgs(2)}
	return p.onNode(cmd, func(ctx context.Context, v *visitor, path string) error {
		top, err := v.walk(ctx, path, 1)
		if err != nil {
			return err
		}
		names := make([]string, len(top.Children))
		for i, child := range top.Children {
			names[i] = child.Name
		}
		return result(p, names, func() error {
			out := bufio.NewWriter(p.out)
			for _, name := range names {
				fmt.Fprintln(out, show.Line(name))
			}
			return out.Flush()
		})
	})
}

func (p *plugin) treeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "tree [ENSEMBLE] [PATH]", Short: "Draw the nodes below a path", Args: cobra.MaximumNArgs(2)}
	depth := cmd.Flags().Uint16P("depth", "d", 0, "how many levels to draw; by default all")
	return p.onNode(cmd, func(ctx context.Context, v *visitor, path string) error {
		levels := int(*depth)
		if levels == 0 {
			levels = math.MaxInt
		}
		top, err := v.walk(ctx, path, levels)
		if err != nil {
			return err
		}
		return result(p, top, func() error {
			out := bufio.NewWriterSize(p.out, 64<<10)
			drawTree(out, top, "", "")
			return out.Flush()
		})
	})
}

func drawTree(out io.Writer, e browse.Entry, branch, indent string) {
	note := ""
	if e.Unreadable {
		note = " (unreadable)"
	}
	fmt.Fprintf(out, "%s%s%s\n", branch, show.Line(e.Name), note)
	if len(e.Children) == 0 {
		return
	}
	last, branch, below := len(e.Children)-1, indent+"├── ", indent+"│   "
	for _, child := range e.Children[:last] {
		drawTree(out, child, branch, below)
	}
	drawTree(out, e.Children[last], indent+"└── ", indent+"    ")
}

func (p *plugin) getCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "get [ENSEMBLE] PATH", Short: "Print a node's data", Args: cobra.RangeArgs(1, 2),
		Long: "Print a node's data: byte for byte to a file or pipe, and with control characters escaped to a terminal.",
	}
	stat := cmd.Flags().Bool("stat", false, "print the node's versions, times, owner and ACL instead")
	return p.onNode(cmd, func(ctx context.Context, v *visitor, path string) error {
		return v.visit(ctx, func(s *browse.Session) error {
			n, err := s.Get(path)
			switch {
			case err != nil:
				return err
			case p.format.JSON:
				return show.JSON(p.out, withText(n), "  ")
			case *stat:
				return printStat(p.out, n)
			case show.IsTerminal(p.out):
				_, err = fmt.Fprintln(p.out, show.Lines(strings.TrimSuffix(string(n.Data), "\n")))
			default:
				_, err = p.out.Write(n.Data)
			}
			return err
		})
	})
}

type textNode struct {
	adminapi.Node
	// Text is the data again, if that is UTF-8.
	Text *string `json:"text,omitempty"`
}

func withText(n adminapi.Node) textNode {
	if utf8.Valid(n.Data) {
		return textNode{n, new(string(n.Data))}
	}
	return textNode{Node: n}
}

func printStat(out io.Writer, n adminapi.Node) error {
	rows := [][]any{
		{"bytes", len(n.Data)}, {"children", n.Children}, {"ephemeralOwner", n.EphemeralOwner},
		{"created", n.Created.Format(time.RFC3339Nano)}, {"modified", n.Modified.Format(time.RFC3339Nano)},
		{"czxid", n.Czxid}, {"mzxid", n.Mzxid}, {"pzxid", n.Pzxid}, {"version", n.Version}, {"cversion", n.Cversion}, {"aversion", n.Aversion},
	}
	for _, entry := range n.ACL {
		rows = append(rows, []any{"acl", entry})
	}
	return show.Table(out, "FIELD,VALUE", rows)
}
