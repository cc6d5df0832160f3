// Package acl decides who may do what to a node, and which ACLs may be stored.
package acl

import (
	"bytes"
	"slices"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// The schemes of ACL entries and identities.
const (
	// World has the one id "anyone".
	World = "world"
	// Auth stands, in a request, for everyone that the caller has logged in as.
	Auth   = "auth"
	Digest = "digest"
	IP     = "ip"
	SASL   = "sasl"
	X509   = "x509"
	// Ensemble is no identity. With it, a client names the ensemble that it means to talk to.
	Ensemble = "ensemble"
	// Super is an identity that passes every check. It cannot be named in an ACL.
	Super = "super"
)

const anyone = "anyone"

// Everyone returns the ACL that grants perms to all.
func Everyone(perms wire.Perms) wire.ACL {
	return wire.NewACL(wire.Grant{Perms: perms, Scheme: []byte(World), ID: []byte(anyone)})
}

// Allows reports whether list grants any of perms to any of who. An empty list allows everything.
func Allows(list wire.ACL, perms wire.Perms, who []wire.Identity) bool {
	for g := range list.Grants() {
		if g.Perms&perms != 0 && covers(g, who) {
			return true
		}
	}
	return list.Len() == 0 || slices.ContainsFunc(who, func(id wire.Identity) bool { return id.Scheme == Super })
}

// AllowsAs reports whether who has logged in by SASL, as anyone, and list grants any of perms to the given SASL user.
func AllowsAs(list wire.ACL, perms wire.Perms, who []wire.Identity, user string) bool {
	for g := range list.Grants() {
		if g.Perms&perms != 0 && string(g.Scheme) == SASL && string(g.ID) == user {
			return slices.ContainsFunc(who, func(id wire.Identity) bool { return id.Scheme == SASL })
		}
	}
	return false
}

func isWorld(g wire.Grant) bool { return string(g.Scheme) == World && string(g.ID) == anyone }

func covers(g wire.Grant, who []wire.Identity) bool {
	if isWorld(g) {
		return true
	}
	for _, id := range who {
		if id.Scheme == string(g.Scheme) && matches(id, g.ID) {
			return true
		}
	}
	return false
}

func matches(id wire.Identity, pattern []byte) bool {
	switch id.Scheme {
	case Digest, X509:
		return id.ID == string(pattern)
	case SASL:
		// Apache documents that the SASL user "super" stands for every SASL user.
		return id.ID == string(pattern) || id.ID == Super
	case IP:
		network, ok := parseNetwork(string(pattern))
		return ok && network.Contains(parseAddr(id.ID))
	default:
		return false
	}
}

// Resolve appends the ACL to store when who asks for requested: without repeats, and with "auth" expanded.
// It gives BadArguments as soon as that ACL is longer than limit bytes.
func Resolve(dst []byte, requested wire.ACL, who []wire.Identity, limit int) ([]byte, wire.Code) {
	if requested.Len() == 0 {
		return dst, wire.InvalidACL
	}
	start := len(dst)
	dst, list := wire.BeginVector(dst)
	var key []byte
	var seen map[string]bool
	if requested.Len() > 1 {
		seen = map[string]bool{}
	}
	for g := range requested.Grants() {
		if seen != nil {
			key = g.Append(key[:0])
			if seen[string(key)] {
				continue
			}
			seen[string(key)] = true
		}
		if code := validate(g, who); code != wire.OK {
			return dst, code
		}
		if string(g.Scheme) == Auth {
			dst = expand(dst, &list, g.Perms, who)
		} else {
			dst = g.Append(dst)
			list.Len++
		}
		if len(dst)-start > limit {
			return dst, wire.BadArguments
		}
	}
	return list.End(dst), wire.OK
}

func expand(dst []byte, list *wire.Vector, perms wire.Perms, who []wire.Identity) []byte {
	for _, id := range who {
		if isLogin(id) {
			dst = wire.AppendString(wire.AppendString(wire.AppendInt32(dst, perms), id.Scheme), id.ID)
			list.Len++
		}
	}
	return dst
}

func isLogin(id wire.Identity) bool {
	return id.Scheme == Digest || id.Scheme == SASL || id.Scheme == X509
}

func validate(g wire.Grant, who []wire.Identity) wire.Code {
	var valid bool
	switch string(g.Scheme) {
	case Auth:
		if slices.ContainsFunc(who, isLogin) {
			return wire.OK
		}
		return wire.InvalidACL
	case World:
		valid = isWorld(g)
	case Digest:
		valid = bytes.Count(bytes.TrimRight(g.ID, ":"), []byte(":")) == 1
	case IP:
		_, valid = parseNetwork(string(g.ID))
	case SASL:
		valid = isPrincipal(g.ID)
	case X509:
		valid = len(g.ID) == 0 || bytes.IndexByte(g.ID, '=') > 0
	default:
		return wire.InvalidACL
	}
	switch {
	case g.ID == nil:
		return wire.MarshallingError // Apache stumbles over the null, and answers this.
	case !valid:
		return wire.InvalidACL
	default:
		return wire.OK
	}
}

// isPrincipal accepts a plain name, name@REALM and name/host@REALM.
func isPrincipal(id []byte) bool {
	name, realm, hasRealm := bytes.Cut(id, []byte("@"))
	return !hasRealm || bytes.Count(name, []byte("/")) <= 1 && !bytes.ContainsAny(realm, "/@")
}

// AppendMasked encodes list for a reader who may not see password hashes.
func AppendMasked(dst []byte, list wire.ACL) []byte {
	dst = wire.AppendInt32(dst, int32(list.Len()))
	for g := range list.Grants() {
		if user, _, found := bytes.Cut(g.ID, []byte(":")); found && string(g.Scheme) == Digest {
			g.ID = slices.Concat(user, []byte(":x"))
		}
		dst = g.Append(dst)
	}
	return dst
}
