package migrate

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/netio"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

const (
	// callerID is below every member's, so a member that is greeted with it hangs up and calls back.
	callerID quorum.ServerID = -2
	// noVersion is one that no membership has.
	noVersion = -2
	callAgain = time.Second
)

func (c *checker) checkJoining(ctx context.Context, e Ensemble) error {
	s, err := e.logIn(ctx)
	if err != nil {
		return err
	}
	members, err := s.membership()
	if err == nil {
		err = c.checkReconfig(s)
	}
	if s.Close(); err != nil {
		return err
	}
	c.Membership = members.String()
	old := members.Members()
	for _, joiner := range c.Joiners {
		if _, taken := members.Member(joiner.ID); taken {
			c.problem("the id %d is an old member's: create the new ensemble with a firstID of %d or more", joiner.ID, old[len(old)-1].ID+1)
			break
		}
	}
	if i := slices.IndexFunc(old, func(m quorum.Member) bool { return quorum.IsWildcard(m.Host) }); i >= 0 {
		return fmt.Errorf("%v names no host: give it its real name by reconfig, with quorumListenOnAllIPs=true", old[i])
	}
	return c.checkLinks(ctx, old)
}

func (c *checker) checkReconfig(s *session) error {
	code, _, err := s.call(wire.OpReconfig, wire.ReconfigRequest{FromVersion: noVersion}.Append(nil))
	if err != nil {
		return err
	} else if code != wire.BadVersion {
		c.note(reconfigError(code))
	}
	may, err := s.mayWriteConfig()
	if err == nil && !may {
		c.note(reconfigError(wire.NoAuth))
	}
	if code, _, _ := s.call(wire.OpExists, wire.AppendBool(wire.AppendString(nil, "/zookeeper-operator"), false)); code == wire.OK {
		c.warn("Pravega's operator has run this ensemble: if it still does, its probes will give the old members their votes back, so adopt its volumes instead")
	}
	return err
}

// checkLinks has each old member call this process back, as it must call a joiner.
func (c *checker) checkLinks(ctx context.Context, old []quorum.Member) error {
	host, port, err := net.SplitHostPort(c.CallBack)
	if err != nil {
		return fmt.Errorf("the address to call back: %w", err)
	}
	listen := ":" + port
	if ip := net.ParseIP(host); ip != nil {
		listen = c.CallBack
	}
	listener, err := netio.Listen(ctx, listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	// Java remembers that a name did not resolve, so nobody is asked to call before it does.
	for _, err := net.DefaultResolver.LookupHost(ctx, host); err != nil; _, err = net.DefaultResolver.LookupHost(ctx, host) {
		if netio.Sleep(ctx, callAgain/4); ctx.Err() != nil {
			return fmt.Errorf("this process's own name does not resolve: %w", err)
		}
	}
	called := map[quorum.ServerID]netio.Signal{}
	for _, m := range old {
		called[m.ID] = netio.NewSignal()
	}
	go takeCalls(listener, called)

	errs, leads := make([]error, len(old)), make([]bool, len(old))
	var calling sync.WaitGroup
	for i, m := range old {
		calling.Go(func() {
			if errs[i] = c.askForCall(ctx, m, called[m.ID]); errs[i] != nil {
				return
			}
			if conn, err := dial(ctx, m.QuorumAddr()); err == nil { // Only a leader listens there.
				leads[i] = true
				conn.Close()
			}
		})
	}
	calling.Wait()
	if err := errors.Join(errs...); err != nil || slices.Contains(leads, true) {
		return err
	}
	return errors.New("the old leader's quorum port cannot be reached from here")
}

func (c *checker) askForCall(ctx context.Context, m quorum.Member, called netio.Signal) error {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline) && ctx.Err() == nil; {
		conn, err := dial(ctx, m.ElectionAddr())
		if err != nil {
			return fmt.Errorf("server.%d cannot be reached from here: %w", m.ID, err)
		}
		_, _ = conn.Write(wire.Greeting{ID: callerID, Address: c.CallBack}.Append(nil)) // Then no call comes.
		select {
		case <-called:
			return conn.Close()
		case <-time.After(callAgain):
			conn.Close()
		}
	}
	return fmt.Errorf("server.%d does not call %s back: it must resolve and reach such names, and use neither sslQuorum nor quorum.auth", m.ID, c.CallBack)
}

func takeCalls(listener net.Listener, called map[quorum.ServerID]netio.Signal) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			in := netio.NewReader(conn)
			for err := conn.SetDeadline(time.Now().Add(patience)); err == nil; {
				greeting, size, cutErr := wire.CutGreeting(in.Bytes())
				if cutErr != nil {
					return
				} else if size > len(in.Bytes()) {
					err = in.Fill(size)
					continue
				}
				if signal, known := called[greeting.ID]; known {
					signal.Raise()
				}
				return
			}
		}()
	}
}
