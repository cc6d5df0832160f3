package auth

import (
	"crypto/x509"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/zkensemble/zkensemble/peer/pki"
	"github.com/zkensemble/zkensemble/peer/quorum"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

// Claim is who the other end of a connection is supposed to be.
type Claim struct {
	ID quorum.ServerID
	// Host is from that member's server line. It is empty for one that has yet to join.
	Host string
}

// naming is how a certificate proves a [Claim].
type naming struct {
	ensemble              string
	requireURI, checkHost bool
	// resolve looks a name up. An address is never looked up, since whoever has one can give it any name.
	resolve func(host string) []netip.Addr
}

// check judges a certificate that a trusted authority has signed, and that was shown from an address.
func (n naming) check(cert *x509.Certificate, claim Claim, from netip.Addr) error {
	if _, stated := pki.IdentityOf(cert); n.requireURI || stated && n.ensemble != "" {
		return pki.Member(n.ensemble, claim.ID).Check(cert)
	}
	names := hostsOf(cert)
	isFor := func(addr netip.Addr) bool { return names.VerifyHostname(addr.Unmap().WithZone("").String()) == nil }
	isHere := func(name string) bool {
		return slices.ContainsFunc(n.resolve(name), func(addr netip.Addr) bool { return addr.Unmap() == from })
	}
	switch {
	case !n.checkHost:
	case claim.Host == "" && !isFor(from) && !slices.ContainsFunc(names.DNSNames, isHere):
		return fmt.Errorf("the certificate is for %v %v, and member %d, which has no server line, is at %v", names.DNSNames, names.IPAddresses, claim.ID, from)
	case claim.Host == "" || names.VerifyHostname(claim.Host) == nil:
	case len(names.IPAddresses) == 0 || !slices.ContainsFunc(n.resolve(claim.Host), isFor):
		return fmt.Errorf("the certificate is for %v %v, and server.%d is %s", names.DNSNames, names.IPAddresses, claim.ID, claim.Host)
	}
	return nil
}

// hostsOf returns just the hosts that a certificate is for. As in Apache, the common name counts if there are no others.
func hostsOf(cert *x509.Certificate) *x509.Certificate {
	names := &x509.Certificate{DNSNames: cert.DNSNames, IPAddresses: cert.IPAddresses}
	if common := cert.Subject.CommonName; len(names.DNSNames)+len(names.IPAddresses) == 0 && common != "" {
		if ip := net.ParseIP(common); ip != nil {
			names.IPAddresses = []net.IP{ip}
		} else {
			names.DNSNames = []string{common}
		}
	}
	return names
}

// ownIdentityCheck refuses a certificate of our own that every other member would refuse.
func ownIdentityCheck(cfg *zoocfg.Config, ensemble string) func(*x509.Certificate) error {
	return func(cert *x509.Certificate) error {
		return naming{ensemble: ensemble, requireURI: cfg.QuorumNames.RequireURI}.check(cert, Claim{ID: cfg.Self.ID}, netip.Addr{})
	}
}
