// Package zoocfg reads zoo.cfg, the dynamic configuration and myid as Apache ZooKeeper does,
// and says which files record a new membership. It opens no file itself.
//
// A server calls [Load], finds its id (with [ReadID], or in its own way), and then calls [Config.ForMember].
package zoocfg

import (
	"crypto"
	"fmt"
	"slices"
	"time"

	"github.com/zkensemble/zkensemble/peer/quorum"
)

// Config is one member's settings. A field is named after its key unless its comment gives another.
type Config struct {
	Path string // Where zoo.cfg was read from.

	DataDir    string
	DataLogDir string

	// Members is the membership to start with: the stored one, if any, or else ListedMembers.
	// It is nil for a standalone server.
	Members *quorum.Config
	// ListedMembers is what zoo.cfg or its dynamicConfigFile lists, or nil if they list nobody.
	ListedMembers *quorum.Config
	// Self is this member's server line, set by ForMember. A standalone server may have only an ID.
	Self quorum.Member

	DynamicConfigFile    string
	MembershipInDataDir  bool
	ReconfigEnabled      bool
	StandaloneEnabled    bool
	PeerType             quorum.Role // ForMember replaces it with the role in the server line.
	QuorumListenOnAllIPs bool
	LeaderServes         bool
	FoundEnsemble        bool
	EnsembleIDFile       string
	EnsembleSecretFile   string

	TickTime    time.Duration
	InitLimit   int // In ticks.
	SyncLimit   int // In ticks.
	PeerTimeout time.Duration

	// ClientAddr is the host:port to listen on for clients, or "" for none. It comes from clientPort and
	// clientPortAddress, or, after ForMember, from the member's server line.
	ClientAddr        string
	MinSessionTimeout time.Duration
	MaxSessionTimeout time.Duration
	MaxClientCnxns    int // For each client address; zero is no limit.
	MaxCnxns          int // In all; zero is no limit.
	MaxBuffer         int // jute.maxbuffer, in bytes.
	ReadOnlyMode      bool
	SessionPasswords  SessionPasswords

	// SecureClientAddr is like ClientAddr, from secureClientPort and secureClientPortAddress.
	SecureClientAddr      string
	ClientPortUnification bool   // client.portUnification
	ClientTLS             TLS    // ssl.*
	X509SuperUser         string // X509AuthenticationProvider.superUser
	JAASFile              string // java.security.auth.login.config
	SASL                  SASL

	SSLQuorum       bool // Dial members with TLS, and accept nothing else unless PortUnification is set.
	PortUnification bool
	QuorumTLS       TLS // ssl.quorum.*, which the admin port uses too.
	QuorumNames     QuorumNames
	QuorumAuth      QuorumAuth

	SkipACL              bool
	SuperDigest          string      // DigestAuthenticationProvider.superDigest
	EnforceAuthSchemes   []string    // enforce.auth.schemes if enforce.auth.enabled; sasl if sessionRequireClientSASLAuth.
	DigestEnabled        bool        // DigestAuthenticationProvider.enabled
	DigestAlg            crypto.Hash // DigestAuthenticationProvider.digestAlg
	EnsembleAuthNames    []string    // ensembleAuthName
	Audit                bool        // audit.enable
	EnforceQuota         bool
	ExtendedTypesEnabled bool
	Emulate353TTLNodes   bool // It means nothing without ExtendedTypesEnabled.
	Containers           Containers

	ForceSync           bool
	SnapCount           int
	SnapSizeLimit       int64 // snapSizeLimitInKb, in bytes; zero is no limit.
	SnapshotCompression Compression
	SnapshotTrustEmpty  bool
	SnapRetainCount     int           // autopurge.snapRetainCount; at least 3.
	PurgeInterval       time.Duration // autopurge.purgeInterval; zero is never.
	RepairDamagedFiles  bool

	FourLetterWords []string // 4lw.commands.whitelist as written; see AllowsWord.
	Admin           Admin
}

// Containers holds the znode.container.* settings of the sweeper that removes container and TTL nodes.
type Containers struct {
	CheckInterval        time.Duration
	MaxPerMinute         int
	MaxNeverUsedInterval time.Duration // Zero keeps a container that never had a child.
}

// Admin holds the admin.* settings.
type Admin struct {
	Enabled    bool   // admin.enableServer
	Addr       string // host:port, from admin.serverAddress and admin.serverPort.
	CommandURL string
	TokenFile  string

	ForceHTTPS      bool
	PortUnification bool
	NeedClientAuth  bool
	OperatorOnly    bool
	SnapshotEnabled bool // admin.snapshot.enabled
}

// Compression is a value of snapshot.compression.method, which is also the snapshot's file extension.
type Compression string

// The snapshot formats.
const (
	Uncompressed Compression = ""
	Gzip         Compression = "gz"
	Snappy       Compression = "snappy"
)

// SessionPasswords says which session passwords a member issues and accepts.
type SessionPasswords string

// The values of sessionPasswords. Load picks PasswordsKeyed if there is a secret, and otherwise PasswordsApache.
const (
	PasswordsKeyed  SessionPasswords = "keyed"  // Issue and accept only passwords keyed with the ensemble's secret.
	PasswordsMixed  SessionPasswords = "mixed"  // Issue keyed ones, accept both.
	PasswordsApache SessionPasswords = "apache" // Issue Apache's, accept both.
)

const (
	minSnapRetainCount = 3
	minSessionTicks    = 2
	maxSessionTicks    = 20
)

// Default returns the settings of a standalone server whose zoo.cfg is empty: no directories and no client port.
func Default() Config {
	const tick = 3 * time.Second
	return Config{
		StandaloneEnabled: true,
		LeaderServes:      true,
		FoundEnsemble:     true,
		TickTime:          tick,
		InitLimit:         10,
		SyncLimit:         5,
		PeerTimeout:       time.Second,
		MinSessionTimeout: minSessionTicks * tick,
		MaxSessionTimeout: maxSessionTicks * tick,
		MaxClientCnxns:    60,
		MaxBuffer:         0xfffff,
		SessionPasswords:  PasswordsApache,
		Containers:        Containers{CheckInterval: time.Minute, MaxPerMinute: 10000},
		DigestEnabled:     true,
		DigestAlg:         crypto.SHA1,
		ForceSync:         true,
		SnapCount:         100000,
		SnapSizeLimit:     4 << 30,
		SnapRetainCount:   minSnapRetainCount,
		Admin:             Admin{Enabled: true, Addr: "0.0.0.0:8080", CommandURL: "/commands", SnapshotEnabled: true},
		ClientTLS:         defaultTLS(),
		SASL:              SASL{Section: "Server"},
		QuorumTLS:         defaultTLS(),
		QuorumNames:       QuorumNames{Hosts: true, DiallersHosts: true},
		QuorumAuth:        QuorumAuth{LearnerSection: "QuorumLearner", ServerSection: "QuorumServer"},
	}
}

// AllowsWord reports whether a four-letter word may be run. As in Apache, srvr always may, and so may isro in read-only mode.
func (c Config) AllowsWord(word string) bool {
	return word == "srvr" || word == "isro" && c.ReadOnlyMode ||
		slices.Contains(c.FourLetterWords, word) || slices.Contains(c.FourLetterWords, "*")
}

// A Warning is about something that does not stop the server but is probably not what was meant.
type Warning struct {
	File    string
	Line    int    // Zero if no one line is the cause.
	Key     string // Likewise empty.
	Message string
}

func (w Warning) String() string {
	if w.Line == 0 {
		return fmt.Sprintf("%s: %s", w.File, w.Message)
	}
	return fmt.Sprintf("%s:%d: %s: %s", w.File, w.Line, w.Key, w.Message)
}
