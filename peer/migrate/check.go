package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/internal/tree"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

// Target is the ensemble that is to take over.
type Target struct {
	MaxBuffer         int
	MaxSessionTimeout time.Duration
	// ChoseSkipACL means that a person has set its skipACL, to either value.
	ChoseSkipACL bool
	// Joiners are its members, for a live move. Without any, only what clients would notice is checked.
	Joiners []quorum.Member
	// CallBack is a host and port of this process, like a joiner's, at which the old members should be able to reach it.
	CallBack string
}

// checker collects all that is wrong, so that one run says everything there is to fix.
type checker struct {
	Target
	adminapi.Checked
	problems []error
}

func (c *checker) problem(format string, args ...any) { c.note(fmt.Errorf(format, args...)) }

func (c *checker) note(err error) {
	if err != nil && !slices.ContainsFunc(c.problems, func(known error) bool { return known.Error() == err.Error() }) {
		c.problems = append(c.problems, err)
	}
}

func (c *checker) warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(c.Warnings, text) {
		c.Warnings = append(c.Warnings, text)
	}
}

// Check returns an error with a line for each thing that forbids the move. It changes no node: its writes cannot succeed.
func (e Ensemble) Check(ctx context.Context, t Target) (adminapi.Checked, error) {
	c := &checker{Target: t}
	for _, addr := range e.Servers {
		c.note(c.checkServer(ctx, addr))
	}
	if len(t.Joiners) > 0 {
		c.note(c.checkJoining(ctx, e))
	}
	return c.Checked, errors.Join(c.problems...)
}

func (c *checker) checkServer(ctx context.Context, addr string) error {
	s, err := connect(ctx, addr, math.MaxInt32)
	if err != nil {
		return err
	}
	if s.Granted > c.MaxSessionTimeout {
		c.problem("sessions may last %v there, and only %v here: set maxSessionTimeout to %d", s.Granted, c.MaxSessionTimeout, s.Granted.Milliseconds())
	}
	c.checkVersion(ctx, addr)
	c.checkLocalSessions(ctx, addr) // Our own session is one, if they are on.
	err = c.checkSkipACL(s)
	if s.Close(); err != nil {
		return err
	}
	switch limit, err := measureMaxBuffer(ctx, addr, c.Target.MaxBuffer); {
	case err != nil:
		return fmt.Errorf("measure the jute.maxbuffer of %s: %w", addr, err)
	case limit > c.Target.MaxBuffer:
		c.problem("jute.maxbuffer is larger there than the %d bytes that it is here: set it to the old servers' value", c.Target.MaxBuffer)
	default:
		c.Checked.MaxBuffer = min(cmp.Or(c.Checked.MaxBuffer, limit), limit)
	}
	return nil
}

var (
	versionLine   = regexp.MustCompile(`Zookeeper version: 3\.(\d+)\.`)
	localSessions = regexp.MustCompile(`(?m)^zk_local_sessions\s+(\d+)`)
)

func (c *checker) checkVersion(ctx context.Context, addr string) {
	reply, _ := word(ctx, addr, "srvr")
	match := versionLine.FindStringSubmatch(reply)
	if match == nil {
		c.problem("%s does not say that it is ZooKeeper 3: srvr gives %.80q", addr, reply)
		return
	}
	switch minor, _ := strconv.Atoi(match[1]); {
	case minor < 5:
		c.problem("the old ensemble runs 3.%d: upgrade it to 3.8 or 3.9", minor)
	case minor != 8 && minor != 9:
		c.warn("the old ensemble runs 3.%d, and zkpeer is tested with 3.8 and 3.9", minor)
	}
}

func (c *checker) checkLocalSessions(ctx context.Context, addr string) {
	reply, _ := word(ctx, addr, "mntr")
	if match := localSessions.FindStringSubmatch(reply); match == nil {
		c.warn("mntr does not tell whether localSessionsEnabled is on; zkpeer has no local sessions, so those would expire")
	} else if match[1] != "0" {
		c.problem("the old ensemble has local sessions, which zkpeer lacks: turn localSessionsEnabled off")
	}
}

// mayWriteConfig asks for a write of a version that the node never has. Permission is checked before the version.
func (s *session) mayWriteConfig() (bool, error) {
	body := wire.AppendInt32(wire.AppendString(wire.AppendString(nil, tree.ConfigPath), ""), int32(math.MaxInt32))
	code, _, err := s.call(wire.OpSetData, body)
	return code == wire.BadVersion, err
}

func (c *checker) checkSkipACL(anonymous *session) error {
	may, err := anonymous.mayWriteConfig()
	if err != nil || !may || c.ChoseSkipACL {
		return err
	}
	_, reply, err := anonymous.call(wire.OpGetACL, wire.AppendString(nil, tree.ConfigPath))
	if err != nil {
		return err
	}
	for grant := range reply.ACL().Grants() {
		if grant.Perms&wire.PermWrite != 0 && string(grant.Scheme) == "world" {
			c.warn("anyone may write %s, so the check cannot tell whether skipACL is on", tree.ConfigPath)
			return nil
		}
	}
	c.problem(`the old ensemble runs with skipACL=yes, so ACLs that do nothing there would refuse clients here: set skipACL to "yes", or to "no" to enforce them`)
	return nil
}

// measureMaxBuffer finds the longest request that a server takes, since no command tells. It looks no further than ours+1.
func measureMaxBuffer(ctx context.Context, addr string, ours int) (int, error) {
	takes, refuses, usual := 0, ours+2, zoocfg.Default().MaxBuffer
	for guesses := []int{usual + 1, usual, ours + 1, ours}; refuses-takes > 1; {
		size := (takes + refuses) / 2
		if len(guesses) > 0 {
			size, guesses = guesses[0], guesses[1:]
		}
		if size <= takes || size >= refuses {
			continue
		}
		switch taken, err := takesRequest(ctx, addr, size); {
		case err != nil:
			return 0, err
		case taken:
			takes = size
		default:
			refuses = size
		}
	}
	if takes == 0 {
		return 0, errors.New("it takes no request at all")
	}
	return takes, nil
}

// takesRequest sends a padded ping. A server closes the connection if that is too long.
func takesRequest(ctx context.Context, addr string, size int) (bool, error) {
	const headerSize = 8
	s, err := connect(ctx, addr, 1)
	if err != nil {
		return false, err
	}
	defer s.Close()
	_, _, err = s.Call(wire.OpPing, make([]byte, max(size-headerSize, 0)))
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return false, err
	}
	return err == nil, nil
}
