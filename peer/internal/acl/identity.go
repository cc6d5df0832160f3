package acl

import (
	"bytes"
	_ "crypto/sha1"   // These four hold the choices of digestAlg.
	_ "crypto/sha256" // Likewise.
	_ "crypto/sha3"   // Likewise.
	_ "crypto/sha512" // Likewise.
	"crypto/subtle"
	"encoding/base64"
	"encoding/binary"
	"net/netip"
	"strconv"
	"strings"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

// Login returns the identities that an auth packet adds to its connection, or false if the packet is refused.
// Any digest credential is accepted; the one that hashes to superDigest also gives [Super].
func Login(scheme string, credential []byte, cfg *zoocfg.Config) ([]wire.Identity, bool) {
	switch {
	case scheme == IP, scheme == Ensemble:
		return nil, true // Every connection has the one from the start, and the other gives no identity.
	case scheme == Digest && cfg.DigestEnabled:
		user, _, _ := bytes.Cut(credential, []byte(":"))
		hash := cfg.DigestAlg.New()
		hash.Write(credential)
		id := string(user) + ":" + base64.StdEncoding.EncodeToString(hash.Sum(nil))
		return Proven(Digest, id, subtle.ConstantTimeCompare([]byte(id), []byte(cfg.SuperDigest)) == 1), true
	default:
		return nil, false
	}
}

// Proven returns the identities of a connection that has proved an id, which may be a super user's.
func Proven(scheme, id string, super bool) []wire.Identity {
	if super {
		return []wire.Identity{{Scheme: Super}, {Scheme: scheme, ID: id}}
	}
	return []wire.Identity{{Scheme: scheme, ID: id}}
}

// UserName returns what whoAmI shows of id, which is never a password's hash.
func UserName(id wire.Identity) string {
	switch id.Scheme {
	case Digest:
		user, _, _ := strings.Cut(id.ID, ":")
		return user
	case Super:
		return ""
	default:
		return id.ID
	}
}

// IPIdentity returns the identity of a connection from addr, spelled as Java spells it.
func IPIdentity(addr netip.Addr) wire.Identity {
	addr = addr.Unmap()
	if !addr.Is6() {
		return wire.Identity{Scheme: IP, ID: addr.String()}
	}
	raw := addr.As16()
	groups := make([]string, len(raw)/2)
	for i := range groups {
		groups[i] = strconv.FormatUint(uint64(binary.BigEndian.Uint16(raw[2*i:])), 16)
	}
	return wire.Identity{Scheme: IP, ID: strings.Join(groups, ":")}
}

// parseNetwork reads addr or addr/bits.
func parseNetwork(text string) (netip.Prefix, bool) {
	host, length, hasLength := strings.Cut(text, "/")
	addr := parseAddr(host)
	bits := addr.BitLen()
	if hasLength {
		var err error
		if bits, err = strconv.Atoi(length); err != nil {
			return netip.Prefix{}, false
		}
	}
	network := netip.PrefixFrom(addr, bits)
	return network, network.IsValid()
}

// parseAddr returns the zero Addr for anything that Apache does not take for an address.
// Unlike netip, Apache reads 010 as ten, and knows neither zones nor IPv4 inside IPv6.
func parseAddr(text string) netip.Addr {
	if !strings.ContainsAny(text, ".%") {
		addr, _ := netip.ParseAddr(text)
		return addr
	}
	var octets [4]byte
	for i := range octets {
		part, rest, more := strings.Cut(text, ".")
		n, err := strconv.Atoi(part)
		if err != nil || n < 0 || n > 255 || more != (i < len(octets)-1) {
			return netip.Addr{}
		}
		octets[i], text = byte(n), rest
	}
	return netip.AddrFrom4(octets)
}
