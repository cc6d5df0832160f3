package admin

import (
	"sync/atomic"
	"time"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

// Version is what a member reports: the Apache release that it answers like, in the form that tools parse.
// The date is fixed, so that builds are reproducible.
const Version = "3.9.4-zkpeer, built on 2027-01-01 00:00 UTC"

const (
	notServing = "This ZooKeeper instance is not currently serving requests"
	// defaultTraceMask is Apache's. The mask can be read and set, and traces nothing.
	defaultTraceMask = 306
	// patience is how long a caller may take over each write.
	patience = 30 * time.Second
)

// Options configures a Server.
type Options struct {
	// Config is the member's, after [zoocfg.Config.ForMember].
	Config zoocfg.Config
	// Ensemble is the ensemble's id, which the operator's certificate must name. If it is empty, there is no operator.
	Ensemble string
	// Credentials may be nil, for none.
	Credentials Credentials
}

// Credentials are what the member's files hold at the moment of asking.
type Credentials interface {
	// Token admits callers from other hosts to what is otherwise for loopback only. If it is empty, no token does.
	Token() string
	Certificate() *adminapi.Certificate
}

// Server answers questions about one member. It is safe for concurrent use.
type Server struct {
	member      Member
	config      zoocfg.Config
	ensemble    string
	credentials Credentials
	started     time.Time

	traceMask    atomic.Int64
	snapshotting atomic.Bool
}

// New returns a Server for m.
func New(m Member, o Options) *Server {
	s := &Server{member: m, config: o.Config, ensemble: o.Ensemble, credentials: o.Credentials, started: time.Now()}
	s.traceMask.Store(defaultTraceMask)
	return s
}
