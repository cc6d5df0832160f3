package auth

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"

	"github.com/go-logr/logr"

	"github.com/zkensemble/zkensemble/peer/internal/netio"
	"github.com/zkensemble/zkensemble/peer/internal/sasl"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

// Members guards the election and quorum ports, and the connections that are dialled to others'.
// Its methods wait for as long as the socket's deadline lets them.
type Members struct {
	gate     gate
	dialsTLS bool
	ensemble string
	names    zoocfg.QuorumNames
	settings zoocfg.QuorumAuth
	jaas     *reloading[memberLogins]
}

type memberLogins struct {
	own    sasl.Login
	others map[string]string
}

func newMembers(cfg *zoocfg.Config, ensemble string, quorumTLS *stores, log logr.Logger) (m *Members, err error) {
	m = &Members{
		gate:     gate{ask: cfg.QuorumTLS.ClientAuth, stores: quorumTLS},
		dialsTLS: cfg.SSLQuorum, ensemble: ensemble, names: cfg.QuorumNames, settings: cfg.QuorumAuth,
	}
	if cfg.PortUnification {
		m.gate.takes = either
	} else if cfg.SSLQuorum {
		m.gate.takes = tlsOnly
	}
	if m.settings.Enabled {
		m.jaas, err = loadJAAS(cfg.JAASFile, log, func(jaas sasl.JAAS) (logins memberLogins, err error) {
			if logins.others, err = jaas.Users(m.settings.ServerSection); err == nil && m.settings.LearnerRequires {
				logins.own, err = jaas.Login(m.settings.LearnerSection)
			}
			return logins, err
		})
	}
	return m, err
}

// Accept returns the connection to use in place of a socket that a member dialled. [Members.Check] must follow.
func (m *Members) Accept(socket net.Conn) (net.Conn, error) { return m.gate.accept(socket) }

// Check returns an error if an accepted connection's certificate is not that of the member which it claims to be.
// A connection has none only if the settings allow that.
func (m *Members) Check(ctx context.Context, conn net.Conn, claim Claim) error {
	if cert := certificateOf(conn); cert != nil {
		return m.naming(ctx, m.names.Hosts && m.names.DiallersHosts).check(cert, claim, remoteAddr(conn))
	}
	return nil
}

// Connect returns the connection to use in place of a socket that was dialled to reach a member.
func (m *Members) Connect(ctx context.Context, socket net.Conn, claim Claim) (net.Conn, error) {
	if !m.dialsTLS {
		return socket, nil
	}
	config := m.gate.stores.dialConfig(func(cert *x509.Certificate) error {
		return m.naming(ctx, m.names.Hosts).check(cert, claim, remoteAddr(socket))
	})
	config.ServerName = claim.Host // A proxy may route by it.
	wire := newBuffered(socket)
	return shakeHands(tls.Client(wire, config), wire)
}

func (m *Members) naming(ctx context.Context, checkHost bool) naming {
	return naming{ensemble: m.ensemble, requireURI: m.names.RequireURI, checkHost: checkHost, resolve: func(host string) []netip.Addr {
		addrs, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host) // With no address, the check fails.
		return addrs
	}}
}

func remoteAddr(conn net.Conn) netip.Addr {
	addr, _ := netip.ParseAddrPort(conn.RemoteAddr().String())
	return addr.Addr().Unmap()
}

// LogIn gives a dialled member the password, if the settings say to.
func (m *Members) LogIn(in *netio.Reader, out io.Writer) error {
	if !m.settings.LearnerRequires {
		return nil
	}
	ask := func(token []byte, want sasl.Status) ([]byte, error) {
		if _, err := out.Write(sasl.Packet{Token: token}.Append(nil)); err != nil {
			return nil, err
		}
		reply, err := readPacket(in)
		if errors.Is(err, sasl.ErrNoLogin) {
			err = errors.New("it takes no logins; set quorum.auth.enableSasl=true there")
		} else if err == nil && reply.Status != want {
			err = errors.New("it refused this member's user or password")
		}
		return reply.Token, err
	}
	challenge, err := ask(nil, sasl.InProgress)
	if err != nil {
		return err
	}
	response, confirm, err := m.jaas.current().own.Respond(sasl.Members, challenge, rand.Text())
	if err != nil {
		return err
	}
	proof, err := ask(response, sasl.Success)
	if err != nil {
		return err
	}
	return confirm(proof)
}

// AwaitLogin takes the password of a member that has dialled, if the settings say to.
func (m *Members) AwaitLogin(in *netio.Reader, out io.Writer) error {
	if !m.settings.Enabled || !m.settings.ServerRequires && (in.Fill(sasl.MagicSize) != nil || !sasl.BeginsPacket(in.Bytes())) {
		return nil
	}
	login := sasl.NewServer(sasl.Members, func(user string) (string, bool) {
		password, known := m.jaas.current().others[user]
		return password, known
	}, rand.Text())
	for {
		packet, err := readPacket(in)
		if err != nil {
			return fmt.Errorf("await a login: %w", err)
		}
		token, user, refusal := login.Step(packet.Token)
		reply := sasl.Packet{Token: token}
		if refusal != nil {
			reply.Status = sasl.Failure
		} else if user != "" {
			reply.Status = sasl.Success
		}
		if _, err := out.Write(reply.Append(nil)); refusal != nil {
			return refusal
		} else if err != nil || user != "" {
			return err
		}
	}
}

func readPacket(in *netio.Reader) (sasl.Packet, error) {
	for {
		packet, size, err := sasl.CutPacket(in.Bytes())
		if err != nil {
			return packet, err
		}
		if size <= len(in.Bytes()) {
			packet.Token = slices.Clone(packet.Token)
			in.Consume(size)
			return packet, nil
		}
		if err := in.Fill(len(in.Bytes()) + 1); err != nil {
			return packet, err
		}
	}
}
