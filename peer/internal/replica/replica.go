// Package replica makes all of one member's decisions: election, ZAB, sessions and the tree, stepped together.
//
// It has no clock, socket, file or goroutine. Its shell keeps it behind one read-write lock, and takes a step like this:
// lock, [Replica.SetTime], any number of inputs, [Replica.Flush], unlock. Only methods that say so may be called under
// the read lock. The simulation steps the same code.
package replica

import (
	"errors"
	"time"

	"github.com/go-logr/logr"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/internal/arena"
	"github.com/zkensemble/zkensemble/peer/internal/audit"
	"github.com/zkensemble/zkensemble/peer/internal/election"
	"github.com/zkensemble/zkensemble/peer/internal/journal"
	"github.com/zkensemble/zkensemble/peer/internal/session"
	"github.com/zkensemble/zkensemble/peer/internal/state"
	"github.com/zkensemble/zkensemble/peer/internal/tree"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/internal/zab"
	"github.com/zkensemble/zkensemble/peer/quorum"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

// TickEvery is how often the shell should call [Replica.Tick].
const TickEvery = 50 * time.Millisecond

// DefaultWindow is the usual [Config.Window].
const DefaultWindow = 16 << 20

// Config is one member's settings.
type Config struct {
	zoocfg.Config
	// Ensemble and Secret are the ensemble's identity. Either may be empty.
	Ensemble string
	Secret   []byte
	// Window is how many bytes of applied transactions stay in memory for DIFFs.
	Window int
	Log    logr.Logger
}

// StateOptions returns the settings that change what a request does.
func (c *Config) StateOptions() state.Options {
	return state.Options{
		SkipACL: c.SkipACL, ExtendedTypes: c.ExtendedTypesEnabled, EnforceQuota: c.EnforceQuota, MaxBuffer: c.MaxBuffer,
		MaxNeverUsed: c.Containers.MaxNeverUsedInterval, NoDigestScheme: !c.DigestEnabled,
		AnySASLUser: c.SASL.AnyUser, Emulate353TTL: c.ExtendedTypesEnabled && c.Emulate353TTLNodes,
	}
}

// Network reaches the other members. No method blocks or calls back.
type Network interface {
	// SetMembers says whom to keep election connections to.
	SetMembers([]quorum.Member)
	// Notify sends a notification, if there is a connection.
	Notify(to quorum.ServerID, n wire.Notification)
	// Dial returns a link to a leader, and keeps trying to connect it until it is closed.
	Dial(leader quorum.ServerID, addr string) zab.Link
}

// Time is a reading of both clocks. Only the monotonic one decides anything.
type Time struct {
	Monotonic time.Duration
	Wall      wire.Timestamp
}

// Replica is one member.
type Replica struct {
	cfg  Config
	log  logr.Logger
	net  Network
	wall wire.Timestamp
	err  error

	node     zab.Node
	state    *state.State
	election *election.Election
	// At most one of these is set.
	primary *primary
	learner *zab.Learner
	seeking seeking
	// announced is the membership that the network and the tree were last told of.
	announced    zab.Membership
	text         membershipText
	lastElection *adminapi.Election
	mayFound     bool
	stopping     bool

	service   service
	hold      hold
	clients   clients
	ids       session.IDs
	resumes   uint32
	passwords session.Passwords
	bodies    arena.Arena
	audit     *audit.Log // nil unless audit.enable is set

	loadedThrough wire.Zxid
	checkpoint    checkpoint
	timings       Timings
}

// New returns a member that has yet to be given its history through [Replica.Restore] and [Replica.Replay], and started.
func New(cfg Config, net Network, now Time) *Replica {
	r := &Replica{
		cfg: cfg, log: cfg.Log, net: net,
		ids: session.NewIDs(cfg.Self.ID, now.Wall),
		passwords: session.Passwords{
			Secret:       cfg.Secret,
			IssueApache:  cfg.SessionPasswords == zoocfg.PasswordsApache,
			AcceptApache: cfg.SessionPasswords != zoocfg.PasswordsKeyed,
		},
		state:   state.New(tree.New(), cfg.StateOptions()),
		clients: clients{bySession: map[wire.SessionID]*Client{}, maxWatches: maxWatches},
		seeking: seeking{addresses: map[quorum.ServerID]string{}},
	}
	r.node = zab.Node{
		ID: cfg.Self.ID, Ensemble: cfg.Ensemble, Reconfigurable: cfg.ReconfigEnabled && cfg.Members != nil,
		Timing: zab.Timing{
			Tick: cfg.TickTime, PeerTimeout: cfg.PeerTimeout,
			InitLimit: cfg.TickTime * time.Duration(cfg.InitLimit), SyncLimit: cfg.TickTime * time.Duration(cfg.SyncLimit),
		},
		Machine: machine{r}, History: zab.NewHistory(0, cfg.Window), Journal: &journal.Journal{},
		Membership: zab.Membership{Active: cfg.Members},
	}
	if r.standalone() {
		r.node.Membership.Active = quorum.Standalone(cfg.Self.ID)
		r.node.Timing.InitLimit = time.Hour // It waits for nothing but its own disk.
	}
	if cfg.Audit {
		r.audit = audit.New(cfg.Log)
	}
	r.election = election.New(cfg.Self.ID, &r.node.Membership, r.notify)
	r.SetTime(now)
	return r
}

func (r *Replica) standalone() bool { return r.cfg.Members == nil }

func (r *Replica) ledByApache() bool {
	return r.learner != nil && r.learner.UpToDate() && !r.learner.Native()
}

// SetTime begins a step.
func (r *Replica) SetTime(now Time) { r.node.Now, r.wall = now.Monotonic, now.Wall }

// Journal returns the queue of disk work. The shell finishes each batch inside a step.
func (r *Replica) Journal() *journal.Journal { return r.node.Journal }

// TakeDiskWork returns the journal's next batch, or nil.
func (r *Replica) TakeDiskWork() *journal.Batch { return r.node.Journal.Take(r.node.Now) }

// Err returns why the member cannot go on, or nil.
func (r *Replica) Err() error { return r.err }

// Tick checks every deadline.
func (r *Replica) Tick() {
	r.election.Tick(r.node.Now)
	switch {
	case r.primary != nil:
		r.primary.tick()
	case r.learner != nil:
		r.learner.Tick()
	}
	r.tickClients()
}

// Flush ends a step: it acts on all the inputs as one batch, and wakes the connections that have output.
func (r *Replica) Flush() {
	for r.advance() {
	}
	r.announce()
	r.maybeCheckpoint()
	r.shedWatches()
	r.clients.wake()
}

var errStopping = errors.New("the member is stopping")

// Stop begins an orderly end: a leader first hands off.
func (r *Replica) Stop() {
	if r.stopping = true; r.primary != nil {
		r.primary.leader.Leave(errStopping)
	} else {
		r.Halt()
	}
}

// Halt ends the member's role and connections at once.
func (r *Replica) Halt() {
	r.stopping = true
	switch {
	case r.primary != nil:
		r.primary.leader.Resign(errStopping)
	case r.learner != nil:
		r.learner.Stop(errStopping)
	default:
		r.election.Pause()
		r.closeClients(errStopping)
	}
}

// Stopped reports whether [Replica.Stop] has run its course.
func (r *Replica) Stopped() bool { return r.stopping && r.primary == nil && r.learner == nil }

// announce passes a change of membership on to the network and to /zookeeper/config.
func (r *Replica) announce() {
	if r.standalone() || r.announced == r.node.Membership {
		return
	}
	if old, active := r.announced.Active, r.node.Membership.Active; old != nil && !old.SameMembers(active) {
		r.log.Info("Membership changed", "membership", active.String())
	}
	r.announced = r.node.Membership
	r.net.SetMembers(r.announced.Members())
	if r.service == serving {
		r.showConfig()
	}
}

func (r *Replica) showConfig() {
	if !r.standalone() {
		r.state.SetConfig(r.activeText(), wire.Zxid(r.node.Membership.Active.Version()))
	}
}

// membershipText spares an election from formatting and parsing the same membership for each notification.
type membershipText struct {
	of   *quorum.Config
	text string
}

func (r *Replica) activeText() string {
	if active := r.node.Membership.Active; r.text.of != active {
		r.text = membershipText{active, active.String()}
	}
	return r.text.text
}
