package peer

import (
	"time"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/internal/admin"
	"github.com/zkensemble/zkensemble/peer/internal/replica"
	"github.com/zkensemble/zkensemble/peer/internal/state"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// This file is the half of [admin.Member] that only looks. While the member is loading there is nothing to see.

type savedSnapshot struct {
	zxid wire.Zxid
	at   time.Time
}

func (m *member) noteSnapshot(zxid wire.Zxid) { m.lastSnapshot.Store(&savedSnapshot{zxid, time.Now()}) }

func (m *member) isLoaded() bool {
	select {
	case <-m.loaded:
		return true
	default:
		return false
	}
}

func (m *member) view(look func(*replica.Replica)) {
	if m.isLoaded() {
		m.engine.View(look)
	}
}

func (m *member) Status() (status adminapi.Status, changed <-chan struct{}) {
	status, changed = adminapi.Status{ID: m.cfg.Self.ID, Role: adminapi.Looking, State: adminapi.Loading, Zxid: wire.NoZxid}, m.loaded
	if m.isLoaded() {
		status, changed = m.engine.Status()
	}
	status.Instance = m.cfg.Instance
	return status, changed
}

func (m *member) Stats() (s admin.Stats) {
	m.view(func(r *replica.Replica) {
		t, leader, conns := r.State().Tree(), r.LeaderStats(), m.clients.Connections()
		s = admin.Stats{
			ReadOnly: r.ReadOnly(), Traffic: traffic(m.clients.Traffic()), Connections: len(conns),
			Nodes: t.NodeCount(), Ephemerals: t.EphemeralCount(), Sessions: t.SessionCount(), DataSize: t.ApproximateDataSize(),
			Watches:   r.State().WatchCount(),
			Proposals: admin.Sizes{Last: leader.Last, Min: leader.Min, Max: leader.Max}, PendingSyncs: leader.PendingSyncs,
		}
		for _, c := range conns {
			if c.Client != nil {
				s.Outstanding += c.Client.Queued()
			}
		}
	})
	if last := m.lastSnapshot.Load(); last != nil {
		s.LastSnapshot, s.LastSnapshotTime = last.zxid, last.at
	}
	return s
}

func traffic(t replica.Traffic) admin.Traffic {
	latency := admin.Latency{Min: t.MinLatency, Mean: t.TotalLatency / time.Duration(max(t.Timed, 1)), Max: t.MaxLatency}
	return admin.Traffic{Received: t.Received, Sent: t.Sent, Latency: latency}
}

func (m *member) Connections() (list []admin.Connection) {
	m.view(func(*replica.Replica) {
		for _, info := range m.clients.Connections() {
			c := admin.Connection{Remote: info.Addr, Established: info.Since, Secure: info.Secure}
			if info.Client != nil {
				t, session := info.Client.Traffic(false), info.Client.Session()
				c.Traffic, c.Session, c.Timeout = traffic(t), session.Session, session.Timeout
				c.Outstanding, c.LastOp, c.LastXid, c.LastZxid = info.Client.Queued(), t.LastOp, t.LastXid, t.LastZxid
				c.LastReply, c.LastLatency = time.UnixMilli(int64(t.LastReply)), t.Last
			}
			list = append(list, c)
		}
	})
	return list
}

func (m *member) Watches() (list []state.Watch) {
	m.view(func(r *replica.Replica) { list = r.State().Watches() })
	return list
}

func (m *member) WatchSummary() (connections, paths, watches int) {
	m.view(func(r *replica.Replica) { connections, paths, watches = r.State().WatchSummary() })
	return connections, paths, watches
}

func (m *member) Sessions() (list []admin.Session) {
	m.view(func(r *replica.Replica) {
		t := r.State().Tree()
		for id, timeout := range t.Sessions() {
			s := admin.Session{ID: id, Timeout: timeout}
			if left, known := r.ExpiresIn(id); known {
				s.Expires = time.Now().Add(left)
			}
			for path := range t.Ephemerals(id) {
				s.Ephemerals = append(s.Ephemerals, string(path))
			}
			list = append(list, s)
		}
	})
	return list
}
