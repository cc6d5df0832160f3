// Package inspect reads and verifies a data directory, a log or a snapshot, Apache's too, with no server. It changes nothing.
package inspect

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/internal/state"
	"github.com/zkensemble/zkensemble/peer/internal/store"
	"github.com/zkensemble/zkensemble/peer/internal/tree"
	"github.com/zkensemble/zkensemble/peer/internal/vfs"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// Options say what to read, and who wants to see it.
type Options struct {
	// Path is a data directory, its version-2, a log or a snapshot.
	Path string
	// LogDir is a data directory's dataLogDir, if it has one.
	LogDir string
	// Txn, if set, is lent each transaction of each log, up to any damage.
	Txn func(Txn) error
	// Node, if set, is lent each node of the tree that the files amount to.
	Node func(adminapi.Node) error
	// Begin, if set, is told of each piece of work.
	Begin func(work string)
}

// Report is what was found.
type Report struct {
	Files []File `json:"files"`
	// Tree is nil for a log, and if the files amount to none.
	Tree *Tree `json:"tree,omitempty"`
	// Epochs is nil but for a directory.
	Epochs *Epochs `json:"epochs,omitempty"`
	// Refusal is why a member would not start on the directory.
	Refusal string `json:"refusal,omitempty"`
}

// Sound reports whether nothing is damaged or missing.
func (r Report) Sound() bool {
	for _, f := range r.Files {
		if f.Damage != "" {
			return false
		}
	}
	return r.Refusal == ""
}

// File is one log or snapshot.
type File struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
	// First and Transactions are a log's. Last is empty if the file does not say.
	First        string `json:"first,omitempty"`
	Last         string `json:"last,omitempty"`
	Transactions int    `json:"transactions,omitempty"`
	// Repair is what a start would put right by itself, and Damage what it cannot.
	Repair string `json:"repair,omitempty"`
	Damage string `json:"damage,omitempty"`
}

// Epochs are a member's promises.
type Epochs struct {
	Accepted adminapi.Epoch `json:"accepted"`
	Current  adminapi.Epoch `json:"current"`
}

// Tree sums up a tree.
type Tree struct {
	Zxid       string `json:"zxid,omitempty"`
	Nodes      int    `json:"nodes"`
	Ephemerals int    `json:"ephemerals"`
	Sessions   int    `json:"sessions"`
	// Digest is Apache's, in decimal.
	Digest  string             `json:"digest"`
	Largest []adminapi.Subtree `json:"largest"`
}

type inspection struct {
	Options
	files  store.Inspector
	report Report
	state  *state.State
}

// Run reports damage in its result. An error means that the files could not be read, or is a callback's.
func Run(o Options) (Report, error) {
	info, err := os.Stat(o.Path)
	if err != nil {
		return Report{}, err
	}
	if o.Begin == nil {
		o.Begin = func(string) {}
	}
	in := &inspection{Options: o, files: store.NewInspector(vfs.OS{}, o.Path, o.LogDir)}
	if info.IsDir() {
		err = in.directory()
	} else {
		err = in.file()
	}
	if err == nil && in.state != nil {
		err = in.describeTree()
	}
	return in.report, err
}

func (in *inspection) file() error {
	switch isLog, err := in.files.IsLog(in.Path); {
	case err != nil:
		return err
	case isLog && in.Node != nil:
		return fmt.Errorf("%s is a log, which holds no tree: give its data directory", in.Path)
	case isLog:
		return in.log(in.Path)
	case in.Txn != nil:
		return fmt.Errorf("%s is not a log, so it holds no transactions", in.Path)
	}
	zxid, err := in.snapshot(in.Path, func(body io.Reader) error { return in.Restore(wire.NoZxid, body) })
	if in.report.Sound() && err == nil {
		in.state.Tree().Advance(zxid)
	} else {
		in.state = nil
	}
	return err
}

func (in *inspection) directory() error {
	snapshots, logs, err := in.files.Files()
	if err != nil {
		return err
	}
	if len(snapshots)+len(logs) == 0 {
		return fmt.Errorf("found no log or snapshot in %s or in its version-2", in.Path)
	}
	for _, path := range snapshots {
		if _, err := in.snapshot(path, nil); err != nil {
			return err
		}
	}
	for _, path := range logs {
		if err := in.log(path); err != nil {
			return err
		}
	}
	in.Begin("loading the history")
	found, err := in.files.Load(in)
	in.report.Epochs = &Epochs{Accepted: found.AcceptedEpoch, Current: found.CurrentEpoch}
	if err != nil {
		in.report.Refusal, in.state = err.Error(), nil
	}
	return nil
}

// Restore implements [store.Loader].
func (in *inspection) Restore(zxid wire.Zxid, body io.Reader) error {
	t, err := tree.Read(body, zxid)
	if err == nil {
		in.state = state.New(t, state.Options{})
	}
	return err
}

// Replay implements [store.Loader].
func (in *inspection) Replay(txn wire.Txn) error { return in.state.Apply(txn) }

func (in *inspection) snapshot(path string, restore func(io.Reader) error) (wire.Zxid, error) {
	in.Begin("reading " + path)
	zxid, err := in.files.ReadSnapshot(path, restore)
	return zxid, in.add(File{Path: path, Last: spell(zxid)}, err)
}

func (in *inspection) log(path string) (err error) {
	in.Begin("reading " + path)
	f, last := File{Path: path}, wire.NoZxid
	f.Repair, err = in.files.ReadLog(path, func(txn wire.Txn) error {
		if last = txn.Zxid(); f.Transactions == 0 {
			f.First = last.String()
		}
		if f.Transactions++; in.Txn == nil {
			return nil
		}
		return in.Txn(decode(txn))
	})
	f.Last = spell(last)
	return in.add(f, err)
}

func (in *inspection) add(f File, outcome error) error {
	if errors.Is(outcome, store.ErrDamaged) {
		f.Damage = outcome.Error()
	} else if outcome != nil {
		return outcome
	}
	info, err := os.Stat(f.Path)
	if err == nil {
		f.Bytes = info.Size()
		in.report.Files = append(in.report.Files, f)
	}
	return err
}

func spell(z wire.Zxid) string {
	if z == wire.NoZxid {
		return ""
	}
	return z.String()
}

func (in *inspection) describeTree() error {
	t := in.state.Tree()
	view := t.View()
	defer view.Close()
	root, _ := t.Get(nil)
	in.report.Tree = &Tree{
		Zxid: spell(t.Zxid()), Nodes: root.Descendants() + 1, Ephemerals: t.EphemeralCount(), Sessions: t.SessionCount(),
		Digest:  fmt.Sprint(view.Digest()),
		Largest: view.Largest(root, adminapi.SurveyRequest{Depth: 3, Rows: 10}, func(wire.ACL) bool { return true }),
	}
	if in.Node == nil {
		return nil
	}
	for path, n := range t.Nodes() {
		if err := in.Node(adminapi.NodeOf(path, n.Data(), n.ACL(), n.Stat())); err != nil {
			return err
		}
	}
	return nil
}
