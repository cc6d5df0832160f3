package state

import (
	"fmt"

	"github.com/zkensemble/zkensemble/peer/internal/tree"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// Apply carries out txn and fires the watches that it concerns. The tree may reflect some of txn already,
// as one from a fuzzy snapshot does. Apply fails only if it cannot decode txn, and then changes nothing.
func (s *State) Apply(txn wire.Txn) error {
	if len(txn) < wire.TxnHeaderSize {
		return fmt.Errorf("apply a transaction of %d bytes: %w", len(txn), wire.ErrMalformed)
	}
	s.header = wire.TxnHeader{Session: txn.Session(), Zxid: txn.Zxid(), Time: txn.Time(), Op: txn.Op()}
	s.code, s.reply, s.plainCreates, s.moved = wire.OK, s.reply[:0], s.plainCreates[:0], false
	if err := s.applyBody(wire.NewDecoder(txn.Body())); err != nil {
		return fmt.Errorf("apply transaction %v of type %d: %w", txn.Zxid(), txn.Op(), err)
	}
	s.tree.Advance(s.header.Zxid)
	return nil
}

// SessionMoved reports whether the transaction last applied failed because its session is now with another
// member. An Apache leader says so inside a multi too. The client gets no reply, but a closed connection.
func (s *State) SessionMoved() bool { return s.moved }

func (s *State) applyBody(d wire.Decoder) error {
	switch s.header.Op {
	case wire.OpCreateSession:
		if timeout := wire.Millis(d.Int32()); d.Err() == nil {
			s.tree.PutSession(s.header.Session, timeout)
		}
	case wire.OpCloseSession:
		s.closeSession(d.Paths()) // Some logs have no list, and it is only a help.
		return nil
	case wire.OpMulti:
		return s.multi(d)
	case wire.OpCheck:
		return wire.ErrMalformed
	default:
		var c wire.Change
		if d.Change(s.header.Op, &c); d.Err() == nil {
			s.code = s.change(&c)
		}
	}
	return d.Err()
}

// change makes c, tells its watchers, and on success adds its result to the reply.
func (s *State) change(c *wire.Change) wire.Code {
	e := &s.effect
	*e = tree.Effect{}
	if s.tree.Apply(&s.header, c, e); e.Code != wire.OK {
		s.moved = s.moved || e.Code == wire.SessionMoved
		return e.Code
	}
	switch c.Op {
	case wire.OpCreate, wire.OpCreate2, wire.OpCreateContainer, wire.OpCreateTTL:
		s.notifyWithParent(wire.NodeCreated, c.Path, e)
		if s.reply = wire.AppendString(s.reply, c.Path); c.Op != wire.OpCreate {
			s.reply = e.Stat.Append(s.reply)
		}
	case wire.OpDelete, wire.OpDeleteContainer:
		s.notifyWithParent(wire.NodeDeleted, c.Path, e)
	case wire.OpSetData, wire.OpReconfig:
		s.notify(wire.NodeDataChanged, c.Path, s.header.Zxid, e.ACL)
		if c.Op == wire.OpReconfig {
			s.reply = wire.AppendBuffer(s.reply, c.Data)
		}
		s.reply = e.Stat.Append(s.reply)
	case wire.OpSetACL:
		s.reply = e.Stat.Append(s.reply)
	default:
	}
	return wire.OK
}

func (s *State) multi(d wire.Decoder) error {
	var c wire.Change
	count := d.MultiLen()
	firstError, scan := count, d
	for i := range count {
		if scan.MultiChange(&c); c.Op == wire.OpError {
			firstError = min(firstError, i)
		}
	}
	if err := scan.Err(); err != nil {
		return err
	}
	for i := range count {
		d.MultiChange(&c)
		switch {
		case firstError == count:
			start := len(s.reply)
			s.reply = wire.AppendMultiHeader(s.reply, resultType(c.Op), wire.OK)
			if code := s.change(&c); code != wire.OK {
				s.reply = wire.AppendMultiError(s.reply[:start], code)
			} else if c.Op == wire.OpCreate {
				s.plainCreates = append(s.plainCreates, plainCreate{i, start, len(s.reply), s.effect.Stat})
			}
		case c.Op == wire.OpError:
			s.reply = wire.AppendMultiError(s.reply, s.change(&c))
		case i < firstError:
			s.reply = wire.AppendMultiError(s.reply, wire.OK)
		default:
			s.reply = wire.AppendMultiError(s.reply, wire.RuntimeInconsistency)
		}
	}
	s.reply = wire.AppendMultiEnd(s.reply)
	return nil
}

// resultType returns the type that a multi's reply gives to the result of a change.
func resultType(op wire.OpCode) wire.OpCode {
	switch op {
	case wire.OpCreateContainer, wire.OpCreateTTL:
		return wire.OpCreate2
	case wire.OpDeleteContainer:
		return wire.OpDelete
	default:
		return op
	}
}

func (s *State) closeSession(listed wire.Paths) {
	c := wire.Change{Op: wire.OpDelete}
	for c.Path = range listed.All() {
		s.change(&c)
	}
	for {
		var found bool
		if s.path, found = s.tree.AppendFirstEphemeral(s.path[:0], s.header.Session); !found {
			break
		}
		c.Path = s.path
		s.change(&c)
	}
	s.tree.DropSession(s.header.Session)
}

func (s *State) notifyWithParent(event wire.EventType, path []byte, e *tree.Effect) {
	s.notify(event, path, s.header.Zxid, e.ACL)
	parent, _, _ := tree.Split(path)
	if len(parent) == 0 {
		parent = path[:len("/")]
	}
	s.notify(wire.NodeChildrenChanged, parent, s.header.Zxid, e.ParentACL)
}

// notify tells those watchers who may read the node. The watches of the others are used up all the same.
func (s *State) notify(event wire.EventType, path []byte, zxid wire.Zxid, list wire.ACL) {
	if s.audience = s.watches.Trigger(s.audience[:0], event, path); len(s.audience) == 0 {
		return
	}
	s.event = wire.AppendEvent(s.event[:0], event, path, zxid)
	for _, c := range s.audience {
		if s.allows(c, list, wire.PermRead) {
			c.Notify(s.event)
		}
	}
	clear(s.audience)
}

func (s *State) allows(c *Caller, list wire.ACL, perms wire.Perms) bool {
	return s.options.Allows(list, perms, c.Identities)
}
