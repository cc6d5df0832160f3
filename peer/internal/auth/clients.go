package auth

import (
	"crypto/rand"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-logr/logr"

	"github.com/zkensemble/zkensemble/peer/internal/acl"
	"github.com/zkensemble/zkensemble/peer/internal/sasl"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

// Clients guards the client ports.
type Clients struct {
	usual, secure gate
	superSubject  string
	settings      zoocfg.SASL
	jaas          *reloading[map[string]string] // Nil if there is no JAAS file.
}

func newClients(cfg *zoocfg.Config, log logr.Logger) (c *Clients, err error) {
	c = &Clients{superSubject: cfg.X509SuperUser, settings: cfg.SASL}
	if cfg.ServesClientsTLS() {
		files, err := openStores("ssl.", cfg.ClientTLS, func(*x509.Certificate) error { return nil }, log)
		if err != nil {
			return nil, err
		}
		c.secure = gate{tlsOnly, cfg.ClientTLS.ClientAuth, files}
		if cfg.ClientPortUnification {
			c.usual = gate{either, cfg.ClientTLS.ClientAuth, files}
		}
	}
	if dir := cfg.SASL.UsersDir; dir != "" {
		if _, err := os.ReadDir(dir); err != nil {
			return nil, fmt.Errorf("sasl.usersDir: %w", err)
		}
	}
	if cfg.JAASFile != "" {
		needed := cfg.SASL.UsersDir == "" && slices.Contains(cfg.EnforceAuthSchemes, acl.SASL)
		c.jaas, err = loadJAAS(cfg.JAASFile, log, func(jaas sasl.JAAS) (map[string]string, error) {
			if !needed && jaas[cfg.SASL.Section] == nil {
				return nil, nil // The file may be for the members alone.
			}
			return jaas.Users(cfg.SASL.Section)
		})
	}
	return c, err
}

func loadJAAS[T any](path string, log logr.Logger, pick func(sasl.JAAS) (T, error)) (*reloading[T], error) {
	return load("java.security.auth.login.config", log, func(files [][]byte) (picked T, err error) {
		text, err := zoocfg.DecodeText(files[0])
		if err != nil {
			return picked, err
		}
		jaas, err := sasl.ParseJAAS(text)
		if err != nil {
			return picked, err
		}
		return pick(jaas)
	}, path)
}

// Accept returns the connection to use in place of a client's socket, and who the client is so far, beginning with its address.
// It waits for as long as the socket's deadline lets it.
func (c *Clients) Accept(socket net.Conn, securePort bool) (net.Conn, []wire.Identity, error) {
	port := c.usual
	if securePort {
		port = c.secure
	}
	conn, err := port.accept(socket)
	if err != nil {
		return nil, nil, err
	}
	who := []wire.Identity{acl.IPIdentity(remoteAddr(socket))}
	if cert := certificateOf(conn); cert != nil {
		subject, err := acl.DistinguishedName(cert.RawSubject)
		if err != nil {
			return nil, nil, err
		}
		who = append(who, acl.Proven(acl.X509, subject, subject != "" && subject == c.superSubject)...)
	}
	return conn, who, nil
}

// Login is one connection's SASL exchange.
type Login struct {
	clients *Clients
	server  *sasl.Server
	user    string
}

// NewLogin returns one that has not begun.
func (c *Clients) NewLogin() *Login {
	return &Login{clients: c, server: sasl.NewServer(sasl.Clients, c.password, rand.Text())}
}

// User returns who the client has proved to be, if anyone.
func (l *Login) User() string { return l.user }

// Step answers a client's token, and with the last answer returns who the client is. It may read a file.
func (l *Login) Step(token []byte) (reply []byte, who []wire.Identity, err error) {
	if !l.clients.HasUsers() {
		return nil, nil, errors.New("this server has no SASL users")
	}
	reply, user, err := l.server.Step(token)
	if user != "" {
		l.user, who = user, acl.Proven(acl.SASL, user, slices.Contains(l.clients.settings.SuperUsers, user))
	}
	return reply, who, err
}

// HasUsers reports whether the settings name a source of SASL users.
func (c *Clients) HasUsers() bool { return c.jaas != nil || c.settings.UsersDir != "" }

// Removed reads the files, and returns a test of whether a user is certainly in none of them.
// Nobody is while the directory cannot be listed, so that a fault of the disk drops no client.
func (c *Clients) Removed() func(user string) bool {
	listed := map[string]bool{}
	if dir := c.settings.UsersDir; dir != "" {
		files, err := os.ReadDir(dir)
		if err != nil {
			return func(string) bool { return false }
		}
		for _, file := range files {
			listed[file.Name()] = true
		}
	}
	if c.jaas != nil {
		for user := range c.jaas.current() {
			listed[user] = true
		}
	}
	return func(user string) bool { return !listed[user] }
}

func (c *Clients) password(user string) (password string, known bool) {
	// Kubernetes keeps files of its own, whose names begin with dots, beside a Secret's.
	if dir := c.settings.UsersDir; dir != "" && user == filepath.Base(user) && !strings.HasPrefix(user, ".") {
		if content, err := os.ReadFile(filepath.Join(dir, user)); err == nil {
			password, err = passwordIn(content)
			known = err == nil
		}
	}
	if !known && c.jaas != nil {
		password, known = c.jaas.current()[user]
	}
	if user == "super" && c.settings.SuperPassword != "" {
		password = string(c.settings.SuperPassword)
	}
	return password, known
}
