package peer

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/internal/admin"
	"github.com/zkensemble/zkensemble/peer/internal/netio"
	"github.com/zkensemble/zkensemble/peer/internal/replica"
	"github.com/zkensemble/zkensemble/peer/internal/store"
	"github.com/zkensemble/zkensemble/peer/internal/tree"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// This file is the half of [admin.Member] that steps the replica.

var errNotServing = errors.New("the member is not serving")

func (m *member) ResetStats() {
	if m.isLoaded() {
		m.clients.ResetTraffic(true)
		m.engine.Step((*replica.Replica).ResetLeaderStats)
	}
}

func (m *member) ResetConnectionStats() {
	if m.isLoaded() {
		m.clients.ResetTraffic(false)
	}
}

func (m *member) Digest() adminapi.Digest {
	digest := adminapi.Digest{Zxid: wire.NoZxid}
	if m.isLoaded() {
		var view *tree.View
		m.engine.Step(func(r *replica.Replica) { view = r.State().Tree().View() })
		defer view.Close()
		digest = adminapi.Digest{Zxid: view.Zxid(), Digest: view.Digest()}
	}
	return digest
}

// whileServing steps the replica if it serves, which is when all that it has applied is known to be committed.
func (m *member) whileServing(inputs func(*replica.Replica)) (err error) {
	if !m.isLoaded() {
		return errNotServing
	}
	m.engine.Step(func(r *replica.Replica) {
		if r.Status().State == adminapi.Serving {
			inputs(r)
		} else {
			err = errNotServing
		}
	})
	return err
}

func (m *member) Sync(ctx context.Context) error {
	return m.call(ctx, func(r *replica.Replica, done func(error)) { r.Sync(func() { done(nil) }) })
}

func (m *member) Snapshot(use func(store.Snapshot) error) error {
	var view *tree.View
	if err := m.whileServing(func(r *replica.Replica) { view = r.State().Tree().View() }); err != nil {
		return err
	}
	defer view.Close()
	return use(view)
}

func (m *member) SaveSnapshot(ctx context.Context) (wire.Zxid, error) {
	var wanted wire.Zxid
	if err := m.whileServing(func(r *replica.Replica) {
		wanted = r.State().Tree().Zxid()
		r.RequestCheckpoint()
	}); err != nil {
		return 0, err
	}
	for ; ctx.Err() == nil; netio.Sleep(ctx, replica.TickEvery) {
		if last := m.lastSnapshot.Load(); last != nil && last.zxid >= wanted {
			return last.zxid, nil
		}
	}
	return 0, ctx.Err()
}

func (m *member) Handoff(ctx context.Context, to *quorum.ServerID) error {
	before, _ := m.Status()
	if err := m.call(ctx, func(r *replica.Replica, done func(error)) { done(r.HandOff(to)) }); err != nil {
		return err
	}
	for {
		now, changed := m.Status()
		if now.State == adminapi.Serving && now.Epoch > before.Epoch {
			if *now.Leader == now.ID || to != nil && *now.Leader != *to {
				return fmt.Errorf("the hand-off did not take: member %d won the election", *now.Leader)
			}
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (m *member) ChangeMembership(ctx context.Context, next *quorum.Config, from quorum.Version) error {
	req := wire.ReconfigRequest{NewMembers: strings.Join(strings.Fields(next.Lines()), ","), FromVersion: int64(from)}
	return m.call(ctx, func(r *replica.Replica, done func(error)) { r.ChangeMembership(req, done) })
}

func (m *member) CreateChroot(ctx context.Context, path string, acl wire.ACL) error {
	return m.call(ctx, func(r *replica.Replica, done func(error)) { r.CreatePath(path, acl, done) })
}

// call begins something on the replica, and waits for its outcome.
func (m *member) call(ctx context.Context, begin func(r *replica.Replica, done func(error))) error {
	outcome := make(chan error, 1)
	if err := m.whileServing(func(r *replica.Replica) { begin(r, func(err error) { outcome <- err }) }); err != nil {
		return err
	}
	select {
	case err := <-outcome:
		if err != nil {
			return fmt.Errorf("%w: %w", admin.ErrConflict, err)
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
