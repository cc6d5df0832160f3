// Package adminapi holds the types of a member's HTTP admin API, and a client for it.
package adminapi

import (
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

// Paths of the API. A POST needs the operator's certificate or, without admin.operatorOnly, a loopback address or the token.
const (
	PathLive       = "/livez"         // GET: the process responds; never depends on a quorum
	PathReady      = "/readyz"        // GET: the member serves in a quorum
	PathStatus     = "/v1/status"     // GET: a Status; with ?watch=true, one line for each change, and one a second
	PathDigest     = "/v1/digest"     // GET: a Digest
	PathSnapshot   = "/v1/snapshot"   // GET, with the rights of a POST or a backup's certificate: a snapshot file, after a sync
	PathHandoff    = "/v1/handoff"    // POST a Handoff to the leader
	PathMembership = "/v1/membership" // POST a MembershipChange to the leader
	PathChroots    = "/v1/chroots"    // POST a Chroot to the leader
)

// HeaderZxid says which zxid a snapshot is of.
const HeaderZxid = "last_zxid"

// Zxid orders transactions.
type Zxid = wire.Zxid

// Epoch numbers one leader's reign.
type Epoch = wire.Epoch

// Role is a member's part in the ensemble, as the last election settled it.
type Role string

// The roles. A standalone server is the leader of itself.
const (
	Looking  Role = "Looking"
	Leader   Role = "Leader"
	Follower Role = "Follower"
	Observer Role = "Observer"
)

// State is how far a member is from serving clients.
type State string

// The states.
const (
	Loading  State = "Loading"  // reading its files
	Electing State = "Electing" // has a history, and no leader
	Empty    State = "Empty"    // has no history and so no vote, and no leader
	Syncing  State = "Syncing"  // agreeing on an epoch and a history
	Serving  State = "Serving"
	Stopping State = "Stopping"
)

// Status is what a member knows of itself and of the ensemble.
type Status struct {
	ID quorum.ServerID `json:"id"`
	// Instance tells this process from others with the same ID. On Kubernetes it is the Pod's UID.
	Instance string `json:"instance,omitempty"`
	Role     Role   `json:"role"`
	State    State  `json:"state"`
	// Leader is nil while the member is looking.
	Leader *quorum.ServerID `json:"leader,omitempty"`
	Epoch  Epoch            `json:"epoch"`
	// Zxid is the last transaction applied, or -1 on an empty member.
	Zxid Zxid `json:"zxid"`
	// Logged is where the log ends, applied or not. It is set only while the member is electing.
	Logged Zxid `json:"logged,omitempty"`
	// WaitingFor lists the voters that an empty member has yet to hear from.
	WaitingFor []quorum.ServerID `json:"waitingFor,omitempty"`
	// Membership is the configuration in force, in the form that quorum.Parse reads.
	Membership string `json:"membership"`
	// Reconfiguring is set while a change of membership has been proposed and is not known to be committed.
	Reconfiguring bool `json:"reconfiguring,omitempty"`
	// Learners are the members that have a live link to this one. Only a leader has any.
	Learners []Learner `json:"learners,omitempty"`
	// LastElection is the one that ended when this member last began to serve.
	LastElection *Election `json:"lastElection,omitempty"`
	// Certificate is nil unless the member uses TLS with other members or on its admin port.
	Certificate *Certificate `json:"certificate,omitempty"`
}

// Certificate is what a member would present to another now, and whom it would trust.
type Certificate struct {
	// Serial is in decimal.
	Serial   string    `json:"serial"`
	NotAfter time.Time `json:"notAfter"`
	// Authorities has the pki.Fingerprint of each certificate in the trust store.
	Authorities []string `json:"authorities"`
}

// Learner is a follower or observer, as its leader sees it.
type Learner struct {
	ID       quorum.ServerID `json:"id"`
	Observer bool            `json:"observer,omitempty"`
	Synced   bool            `json:"synced"`
}

// Election says why a member lost its leader, and how long it went without.
type Election struct {
	Cause    string          `json:"cause"`
	Leader   quorum.ServerID `json:"leader"`
	Epoch    Epoch           `json:"epoch"`
	Duration time.Duration   `json:"durationNanos"`
	Ended    time.Time       `json:"ended"`
	// Deposed means that this member was the leader before, and so knows the cause best.
	Deposed bool `json:"deposed,omitempty"`
}

// Digest is Apache's digest of the whole tree. Members at the same zxid have the same one.
type Digest struct {
	Zxid   Zxid   `json:"zxid"`
	Digest uint64 `json:"digest"`
}

// Handoff asks the leader to step aside. The call returns once another member leads.
type Handoff struct {
	// To is the successor. If nil, the leader picks the voter that is furthest along.
	To *quorum.ServerID `json:"to,omitempty"`
}

// MembershipChange replaces the whole membership. The call returns once the change has committed.
type MembershipChange struct {
	// Servers are lines such as "server.1=host:2888:3888:participant".
	Servers []string `json:"servers"`
	// From is the version being replaced. The change is refused if that is no longer in force.
	From quorum.Version `json:"from"`
}

// Chroot asks for a persistent node and its missing ancestors. A node that exists is left as it is.
type Chroot struct {
	Path string `json:"path"`
	// ACL is for the last node of the path. If empty, it is open to all.
	ACL []ACL `json:"acl,omitempty"`
}

// ACL grants permissions to one identity.
type ACL struct {
	Scheme string `json:"scheme"`
	ID     string `json:"id"`
	// Permissions are letters out of "cdrwa", as in zkCli.
	Permissions string `json:"permissions"`
}
