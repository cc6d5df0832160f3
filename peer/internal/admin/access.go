package admin

import (
	"crypto/subtle"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/internal/acl"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
	"github.com/zkensemble/zkensemble/peer/pki"
)

var errNotAdmitted = errors.New(`call this at localhost, or send "Authorization: Bearer TOKEN" (see admin.tokenFile) ` +
	`or the super user's "Authorization: digest USER:PASSWORD"`)

// meshSource is the address from which Istio's sidecar relays callers from other hosts.
var meshSource = netip.AddrFrom4([4]byte{127, 0, 0, 6})

// admits reports whether a caller may change things and see paths.
//
// Apache admits whoever has every permission on "/". Until someone locks that node, that is everyone.
func (s *Server) admits(r *http.Request) bool {
	if certified := s.isCertified(r); certified || s.config.Admin.OperatorOnly {
		return certified
	}
	switch scheme, credential, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.ToLower(scheme) {
	case "bearer":
		if s.credentials != nil && credential != "" && subtle.ConstantTimeCompare([]byte(credential), []byte(s.credentials.Token())) == 1 {
			return true
		}
	case acl.Digest:
		who, _ := acl.Login(acl.Digest, []byte(credential), &s.config)
		if slices.ContainsFunc(who, func(id wire.Identity) bool { return id.Scheme == acl.Super }) {
			return true
		}
	}
	return isLocal(r)
}

// isCertified reports whether the caller's certificate entitles it to this request.
func (s *Server) isCertified(r *http.Request) bool {
	if s.ensemble == "" || r.TLS == nil || len(r.TLS.VerifiedChains) == 0 {
		return false
	}
	cert := r.TLS.VerifiedChains[0][0]
	return pki.Operator(s.ensemble).Check(cert) == nil || r.URL.Path == adminapi.PathSnapshot && pki.Backup(s.ensemble).Check(cert) == nil
}

// forbids returns why the settings keep a caller from a path altogether, if they do.
func (s *Server) forbids(r *http.Request) error {
	command := strings.TrimPrefix(r.URL.Path, s.config.Admin.CommandURL+"/")
	public := slices.Contains([]string{adminapi.PathLive, adminapi.PathReady, adminapi.PathStatus}, r.URL.Path) ||
		slices.Contains([]string{"ruok", "monitor", "mntr"}, command)
	switch {
	case s.config.Admin.OperatorOnly && !public && !s.isCertified(r):
		return errors.New("this needs HTTPS and the operator's certificate (see admin.operatorOnly)")
	case !s.config.Admin.SnapshotEnabled && (command == "snapshot" || command == "snap" || r.URL.Path == adminapi.PathSnapshot):
		return errors.New("admin.snapshot.enabled is false")
	}
	return nil
}

// isLocal reports whether a request is from this host, and not on behalf of another. Headers can only count against it.
func isLocal(r *http.Request) bool {
	remote, err := netip.ParseAddrPort(r.RemoteAddr)
	if err != nil || !remote.Addr().IsLoopback() || remote.Addr().Unmap() == meshSource {
		return false
	}
	relayed := slices.ContainsFunc([]string{"Forwarded", "X-Forwarded-For", "X-Real-Ip", "Origin"},
		func(name string) bool { return r.Header.Get(name) != "" })
	// A web page can make a local browser call here, directly or under a name that it points at loopback.
	site, host := r.Header.Get("Sec-Fetch-Site"), (&url.URL{Host: r.Host}).Hostname()
	addr, _ := netip.ParseAddr(host)
	return !relayed && (site == "" || site == "none" || site == "same-origin") &&
		(strings.EqualFold(host, "localhost") || addr.IsLoopback() || addr.IsUnspecified())
}
