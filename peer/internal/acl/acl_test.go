package acl_test

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/zkensemble/zkensemble/peer/internal/acl"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

func reading(scheme, id string) wire.ACL {
	return wire.NewACL(wire.Grant{Perms: wire.PermRead, Scheme: []byte(scheme), ID: []byte(id)})
}

func from(addr string) wire.Identity { return acl.IPIdentity(netip.MustParseAddr(addr)) }

func TestWhoAGrantCovers(t *testing.T) {
	for _, test := range []struct {
		scheme, id string
		who        wire.Identity
		want       bool
	}{
		{"world", "anyone", wire.Identity{}, true},
		{"ip", "10.1.0.0/16", from("10.1.2.3"), true},
		{"ip", "10.1.0.0/16", from("10.2.2.3"), false},
		{"ip", "010.1.2.3", from("::ffff:10.1.2.3"), true},
		{"ip", "fd00::/8", from("fd12::1"), true},
		{"ip", "0.0.0.0/0", from("::1"), false},
		{"digest", "bob:hash", wire.Identity{Scheme: "digest", ID: "bob:hash"}, true},
		{"digest", "bob:hash", wire.Identity{Scheme: "sasl", ID: "bob:hash"}, false},
		{"sasl", "bob", wire.Identity{Scheme: "sasl", ID: "alice"}, false},
		{"x509", "CN=bob", wire.Identity{Scheme: "x509", ID: "CN=bob"}, true},
		{"x509", "CN=bob", wire.Identity{Scheme: "super"}, true},
	} {
		list, who := reading(test.scheme, test.id), []wire.Identity{test.who}
		if got := acl.Allows(list, wire.PermRead, who); got != test.want {
			t.Errorf("%s:%s lets %v read: %v", test.scheme, test.id, test.who, got)
		}
		if acl.Allows(list, wire.PermWrite, who) != (test.who.Scheme == acl.Super) {
			t.Errorf("%s:%s is wrong about writes by %v", test.scheme, test.id, test.who)
		}
	}
	if !acl.Allows(wire.NewACL(), wire.PermAdmin, nil) {
		t.Error("an empty stored ACL refuses")
	}
}

func TestWhichGrantsMayBeStored(t *testing.T) {
	for want, grants := range map[wire.Code][][2]string{
		wire.OK: {
			{"digest", "a:b"}, {"digest", ":b"}, {"ip", "1.2.3.4/32"}, {"ip", "::1/128"}, {"sasl", "a/host@REALM"},
			{"x509", "CN=a,O=b"},
		},
		wire.InvalidACL: {
			{"world", "me"}, {"digest", "a"}, {"digest", "a:"}, {"digest", "a:b:c"}, {"ip", "1.2.3"}, {"ip", "1.2.3.4/33"},
			{"ip", "localhost"}, {"ip", "fe80::1%eth0"}, {"sasl", "a@b@c"}, {"x509", "bob"}, {"super", ""}, {"auth", ""},
		},
	} {
		for _, g := range grants {
			if _, got := acl.Resolve(nil, reading(g[0], g[1]), []wire.Identity{from("::1")}, 1024); got != want {
				t.Errorf("%q gave %d, want %d", g, got, want)
			}
		}
	}
}

func TestLogin(t *testing.T) {
	digest := wire.Identity{Scheme: "digest", ID: "super:D/InIHSb7yEEbrWz8b9l71RjZJU="}
	cfg := new(zoocfg.Default())
	if ids, ok := acl.Login("digest", []byte("super:test"), cfg); !ok || !slices.Equal(ids, []wire.Identity{digest}) {
		t.Errorf("an ordinary login gave %v, %v", ids, ok)
	}
	cfg.SuperDigest = digest.ID
	if ids, _ := acl.Login("digest", []byte("super:test"), cfg); !slices.Equal(ids, []wire.Identity{{Scheme: "super"}, digest}) {
		t.Errorf("the super user's login gave %v", ids)
	}
	for _, scheme := range []string{"sasl", "x509", "super", "world", ""} {
		if _, ok := acl.Login(scheme, []byte("bob"), cfg); ok {
			t.Errorf("a client can claim to be %s:bob", scheme)
		}
	}
	if got := from("::1").ID; got != "0:0:0:0:0:0:0:1" {
		t.Errorf("the IPv6 loopback is spelled %s", got)
	}
}
