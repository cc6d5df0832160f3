// Package state is the replicated state machine as clients meet it: it applies transactions to the tree,
// fires watches, and answers reads.
//
// [State.Read] may run on many goroutines at once, for different callers. Everything else needs the State to itself.
package state

import (
	"github.com/zkensemble/zkensemble/peer/internal/prepare"
	"github.com/zkensemble/zkensemble/peer/internal/tree"
	"github.com/zkensemble/zkensemble/peer/internal/watch"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// Options are the settings that change what a request does.
type Options = prepare.Options

// Caller is one client connection.
type Caller struct {
	Session wire.SessionID
	// Identities is also read during [State.Apply], to decide what the caller may hear of.
	Identities []wire.Identity
	// Notify is lent a framed watch event during [State.Apply].
	Notify func(frame []byte)

	watcher watch.Watcher[*Caller]
}

// OverLimit reports whether the caller's watches have outgrown [watch.MaxBytes]. One of them has then
// been dropped, so the connection must be closed.
func (c *Caller) OverLimit() bool { return c.watcher.OverLimit() }

// State is a tree and the watches on it.
type State struct {
	tree    *tree.Tree
	options Options
	watches watch.Table[*Caller]

	// The transaction last applied, and the reply to it.
	header wire.TxnHeader
	code   wire.Code
	reply  []byte
	moved  bool
	// effect is that of the last change, and plainCreates are those of a multi.
	effect       tree.Effect
	plainCreates []plainCreate

	audience    []*Caller
	event, path []byte
}

// New returns a State with no watches.
func New(t *tree.Tree, o Options) *State {
	if o.Emulate353TTL {
		t.Recognise353TTLs()
	}
	return &State{tree: t, options: o}
}

// Tree returns the tree.
func (s *State) Tree() *tree.Tree { return s.tree }

// SetConfig is [tree.Tree.SetConfig], but tells the node's watchers if the text changes.
func (s *State) SetConfig(text string, version wire.Zxid) {
	path := []byte(tree.ConfigPath)
	old, existed := s.tree.Get(path)
	if existed && string(old.Data()) != text {
		defer s.notify(wire.NodeDataChanged, path, version, old.ACL())
	}
	s.tree.SetConfig(text, version)
}
