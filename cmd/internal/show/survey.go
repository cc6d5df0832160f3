package show

import (
	"io"

	"github.com/dustin/go-humanize"

	"github.com/zkensemble/zkensemble/peer/adminapi"
)

// Size rounds a number of bytes.
func Size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// Subtrees prints them as a table.
func Subtrees(out io.Writer, subtrees []adminapi.Subtree) error {
	var rows [][]any
	for _, s := range subtrees {
		rows = append(rows, []any{Size(s.Bytes), s.Nodes, s.Unreadable, s.Path})
	}
	return Table(out, "SIZE,NODES,UNREADABLE,SUBTREE", rows)
}
