// Package sasl is DIGEST-MD5 (RFC 2831) as ZooKeeper uses it, and the JAAS files that hold its passwords.
// It only authenticates: neither end signs or encrypts what follows.
package sasl

import (
	"crypto/md5"
	"crypto/subtle"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/charmap"
)

// MaxToken is the RFC's limit on a message.
const MaxToken = 4096

// Service is what a login is for. It is hashed into each proof, so a login to one is no good for the other.
type Service struct{ protocol, realm string }

// The services.
var (
	Clients = Service{"zookeeper", "zk-sasl-md5"}
	Members = Service{"zookeeper-quorum", "zk-quorum-sasl-md5"}
)

func (s Service) uri() string { return s.protocol + "/" + s.realm }

const firstUse = "00000001"

// exchange is what both ends hash.
type exchange struct {
	user, realm, nonce, clientNonce, uri, actingAs string
}

// proofs returns what the client sends, and what the server answers, to show that each knows the password.
func (e exchange) proofs(password string, spell func(string) string) (client, server string) {
	secret := md5.Sum([]byte(spell(e.user) + ":" + spell(e.realm) + ":" + spell(password)))
	a1 := string(secret[:]) + ":" + e.nonce + ":" + e.clientNonce
	if e.actingAs != "" {
		a1 += ":" + e.actingAs
	}
	hash := func(parts ...string) string { return fmt.Sprintf("%x", md5.Sum([]byte(strings.Join(parts, ":")))) }
	proof := func(method string) string {
		return hash(hash(a1), e.nonce, firstUse, e.clientNonce, "auth", hash(method, e.uri))
	}
	return proof("AUTHENTICATE"), proof("")
}

// latin1 is how the RFC, and so Java, spells text that can be spelt that way.
func latin1(text string) string {
	if narrow, err := charmap.ISO8859_1.NewEncoder().String(text); err == nil {
		return narrow
	}
	return text
}

// utf8 is how kazoo spells all text.
func utf8(text string) string { return text }

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

// Passwords looks a user up.
type Passwords func(user string) (password string, known bool)

// Server is one connection's login. Nothing in it is shared with another's.
type Server struct {
	service   Service
	passwords Passwords
	nonce     string
	tokens    int
}

// NewServer returns a login that has not begun. The nonce must be unguessable, and new.
func NewServer(service Service, passwords Passwords, nonce string) *Server {
	return &Server{service: service, passwords: passwords, nonce: nonce}
}

// Step answers the client's next token. It returns a user once the client has proved to be that.
func (s *Server) Step(token []byte) (reply []byte, user string, err error) {
	switch s.tokens++; {
	case s.tokens == 1 && len(token) == 0:
		return fmt.Appendf(nil, `realm=%s,nonce=%s,qop="auth",charset=utf-8,algorithm=md5-sess`, quote(s.service.realm), quote(s.nonce)), "", nil
	case s.tokens == 1:
		return nil, "", errors.New("the mechanism is not DIGEST-MD5, which is the only one that zkpeer has")
	case s.tokens == 2:
		return s.verify(token)
	default:
		return nil, "", errors.New("the login was over already")
	}
}

func (s *Server) verify(token []byte) (reply []byte, user string, err error) {
	d, err := parseDirectives(token)
	if err != nil {
		return nil, "", err
	}
	e := exchange{user: d["username"], realm: d["realm"], nonce: s.nonce, clientNonce: d["cnonce"], uri: d["digest-uri"], actingAs: d["authzid"]}
	switch {
	case d["nonce"] != s.nonce || d["nc"] != firstUse || e.clientNonce == "":
		return nil, "", errors.New("the response is not to this connection's challenge")
	case !strings.EqualFold(e.uri, s.service.uri()):
		return nil, "", fmt.Errorf("the response is not for %s", s.service.uri())
	case d["qop"] != "" && d["qop"] != "auth":
		return nil, "", errors.New("the client wants SASL to sign or encrypt; use TLS")
	case e.actingAs != "" && e.actingAs != e.user:
		return nil, "", errors.New("a user cannot act as another")
	}
	password, known := s.passwords(e.user)
	known = known && e.user != "" && password != ""
	for _, spell := range []func(string) string{latin1, utf8} {
		if client, server := e.proofs(password, spell); same(client, d["response"]) && known {
			return []byte("rspauth=" + server), e.user, nil
		}
	}
	if !known {
		return nil, "", errors.New("the user is unknown") // Its name is left out, since that may be a password in the wrong field.
	}
	return nil, "", fmt.Errorf("wrong password for %q", e.user)
}

// Login is a user's name and password.
type Login struct{ User, Password string }

// Respond answers a server's challenge, and returns a check of the server's last token. The nonce is as for [NewServer].
func (l Login) Respond(service Service, challenge []byte, nonce string) (response []byte, confirm func(token []byte) error, err error) {
	d, err := parseDirectives(challenge)
	if err != nil {
		return nil, nil, err
	}
	e := exchange{user: l.User, realm: service.realm, nonce: d["nonce"], clientNonce: nonce, uri: service.uri()}
	client, server := e.proofs(l.Password, latin1)
	response = fmt.Appendf(nil, "charset=utf-8,username=%s,realm=%s,nonce=%s,nc=%s,cnonce=%s,digest-uri=%s,response=%s,qop=auth",
		quote(e.user), quote(e.realm), quote(e.nonce), firstUse, quote(nonce), quote(e.uri), client)
	return response, func(token []byte) error {
		if d, _ := parseDirectives(token); !same(d["rspauth"], server) {
			return errors.New("the server does not know the password")
		}
		return nil
	}, nil
}

var (
	directive   = regexp.MustCompile(`(?s)^[\s,]*([\w-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s",]*))\s*(?:,[\s,]*|$)`)
	escapedPair = regexp.MustCompile(`(?s)\\(.)`)
	escaper     = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
)

func quote(text string) string { return `"` + escaper.Replace(text) + `"` }

// parseDirectives reads name=value and name="value", with commas between.
func parseDirectives(token []byte) (map[string]string, error) {
	if len(token) > MaxToken {
		return nil, fmt.Errorf("a token of %d bytes is longer than %d", len(token), MaxToken)
	}
	found := map[string]string{}
	for rest := string(token); rest != ""; {
		match := directive.FindStringSubmatch(rest)
		if match == nil {
			return nil, errors.New("the token is not DIGEST-MD5's")
		}
		name := strings.ToLower(match[1])
		if _, twice := found[name]; twice {
			return nil, errors.New("the token repeats a directive")
		}
		found[name], rest = escapedPair.ReplaceAllString(match[2], "$1")+match[3], rest[len(match[0]):]
	}
	return found, nil
}
