package sim_test

var patches = []patch{
	// Durability.
	{"a follower acknowledges before it syncs", "zab/learner.go", "l.acknowledge(n.Journal.Synced())", "l.acknowledge(n.History.Last())"},
	{"a leader counts itself before it syncs", "zab/broadcast.go", "return l.node.Journal.Synced()", "return l.last"},
	{"the log is not synced", "store/logwriter.go", "first || !w.noSync", "first"},
	{"a rename is not synced", "store/layout.go", "return l.fs.SyncDir(filepath.Dir(to))", "return nil"},
	{"NEWLEADER is acknowledged before the history is synced", "zab/learner.go", "saveHistory && n.Journal.Durable(l.saving)", "saveHistory"},
	{"the epoch is saved before the history", "zab/catchup.go", "l.step, l.mode, l.committed =", "l.node.enter(l.epoch); l.step, l.mode, l.committed ="},
	{"a promise is made before it is saved", "zab/learner.go", "savePromise && n.Journal.Durable(l.saving)", "savePromise"},
	{"a snapshot is taken of what may not be committed", "replica/checkpoint.go", "r.service != serving", "r.node.Empty"},

	// Elections and synchronisation.
	{"an epoch is used again", "zab/establish.go", "l.epoch = highest + 1", "l.epoch = max(highest, 1)"},
	{"a repeated promise counts", "zab/establish.go", " && !p.promise.Repeated", ""},
	{"a winner ignores a voter that is ahead", "zab/establish.go", "l.each(promised, l.checkNotAhead)", ""},
	{"a leader serves before a quorum has its history", "zab/establish.go", "return p.stage == synced", "return p.stage >= syncing"},
	{"a learner keeps what the leader lacks", "zab/catchup.go", "n.truncate(held)", ""},
	{"a DIFF crosses a hole", "zab/establish.go", "last == wire.NoZxid || !inWindow:", "last == wire.NoZxid:\ncase !inWindow: send(p.link, wire.Packet{Type: wire.PacketDiff}); return shared"},
	{"the counter runs out", "zab/broadcast.go", "l.leave(nil, errCounterSpent)", ""},

	// Lost disks.
	{"an empty member votes", "replica/load.go", "found.Empty && found.Initialize", "found.Empty"},
	{"a promise counts after its disk is lost", "zab/amnesia.go", "p.fresh <= r && r <= p.echoed", "r >= 0"},
	{"an empty member syncs on the election's word", "zab/establish.go", "!l.maySync(p)", "false"},
	{"a member founds the ensemble again from epoch 0", "zab/node.go", "max(n.AcceptedEpoch, used)", "n.AcceptedEpoch"},

	// Membership.
	{"a reconfig commits without its new members", "zab/broadcast.go", "agreed(m.Pending, l.syncedBy) >= at", "true"},
	{"an election ignores a pending reconfig", "zab/membership.go", "m.Pending == nil || m.Pending.IsQuorum(in)", "true"},
	{"a pending reconfig goes into a snapshot", "zab/node.go", "limit = min(limit, at-1)", "_ = at"},
	{"a reconfig is logged before any membership is saved", "zab/follow.go", "n.Membership.Active.Version() == 0", "false"},
	{"a dead reconfig keeps a member out", "election/tally.go", "e.electorate.IsActiveQuorum(func", "e.electorate.IsQuorum(func"},
	{"an observer is never counted", "zab/leader.go", " || p.Badge.Native && l.stage != serving", ""},

	// Sessions and watches.
	{"a session expires early", "session/tracker.go", "*time.Millisecond)/t.tick) + 1", "*time.Millisecond)/t.tick) - 1"},
	{"a new leader forgets to expire sessions", "replica/primary.go", "p.tracker.Add(wire.Touch{Session: id, Timeout: timeout}, now)", "_, _ = id, timeout"},
	{"a read overtakes its session's write", "replica/pipeline.go", "!req.Op.IsRead() || c.pending > 0", "!req.Op.IsRead()"},
	{"a held connection loses its watch events", "replica/pipeline.go", "c.out = append(c.out, frame...)", "if !r.Holding() { c.out = append(c.out, frame...) }"},
	{"a failed multi leaves its first steps pending", "prepare/prepare.go", "if failed {", "if false {"},
	{"a failed multi is applied in part", "state/apply.go", "case firstError == count:", "case i < firstError:"},
	{"a sequence number ignores the creates that are pending", "prepare/operation.go", "parent.Creations = max(parent.Creations, c.Version)", ""},
	{"a persistent watch fires once", "watch/watch.go", "(kind == Data || kind == Child) && ", ""},
	{"two watches give two events", "watch/watch.go", "w.lastEvent != t.events && ", ""},
	{"a recursive watch is lost when its client moves", "state/watches.go", "s.watch(c, watch.Recursive, path)", "_ = path"},

	// Elections that clients do not notice.
	{"sync asks no quorum", "zab/confirm.go", "return p.echoed >= w.round", "return true"},
	{"sync counts a round that began before it", "zab/confirm.go", "waiter{l.rounds.next(),", "waiter{l.rounds.started,"},
	{"a held write is sent again before the horizon", "replica/hold.go", "r.node.History.Applied() >= r.hold.horizon", "true"},
	{"a held write is not sent again", "replica/hold.go", "c.forwarded, c.heardAt = c.head,", "c.heardAt ="},
	{"a held connection is answered", "replica/pipeline.go", " && r.service != held", ""},
	{"a hold never ends", "replica/clients.go", "r.Disconnect(c, errHeldTooLong)", ""},
	{"a hold outlasts a snapshot", "replica/peers.go", `r.closeClients(errors.New("the member needed`, `_ = (errors.New("the member needed`},
	{"a hold outlasts an Apache leader", "replica/hold.go", "r.node.NativeAfter > r.hold.epoch", "false"},
	{"a logged move closes no connection", "replica/apply.go", "c.attached && !requested", "false"},
	{"a leader takes writes from where a session was", "replica/primary.go", "known && owner != from", "known && owner != from && !native"},
	{"a connection takes another's resume for its own", "replica/connect.go", "r.resumes++", ""},
	{"a leader proposes during a hand-off", "zab/broadcast.go", "l.err == nil && l.handoff == nil", "l.err == nil"},
	{"a hand-off favours nobody", "zab/handoff.go", "case h.successor == nil:", "case true:"},
	{"an election always waits", "election/tally.go", "!slices.ContainsFunc(e.electorate.Voters(), e.mayKnowBetter)", "false"},
	{"a vote for a candidate out of reach is never counted", "election/election.go", "e.reconsider(id)", ""},
	{"a link has no heartbeats", "zab/establish.go", "p.link.Heartbeat()", ""},
	{"a leader with no quorum stays", "zab/leader.go", `l.Resign(errors.New("the leader lost its quorum"))`, ""},
	{"a leader resigns on losing any follower", "zab/leader.go", "l.stage >= syncing && !l.hasQuorum(", "l.stage == serving || l.stage >= syncing && !l.hasQuorum("},
	{"a leader whose disk has stalled resigns with nobody ahead", "zab/leader.go", " && l.committed > l.node.Journal.Synced()", ""},
}
