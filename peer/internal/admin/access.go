package admin

import (
	"crypto/subtle"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/zkensemble/zkensemble/peer/internal/acl"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

var errNotAdmitted = errors.New(`call this at localhost, or send "Authorization: Bearer TOKEN" (see admin.tokenFile) ` +
	`or the super user's "Authorization: digest USER:PASSWORD"`)

// meshSource is the address from which Istio's sidecar relays callers from other hosts.
var meshSource = netip.AddrFrom4([4]byte{127, 0, 0, 6})

// admits reports whether a caller may change things and see paths.
//
// Apache admits whoever has every permission on "/". Until someone locks that node, that is everyone.
func (s *Server) admits(r *http.Request) bool {
	switch scheme, credential, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.ToLower(scheme) {
	case "bearer":
		if s.token != "" && subtle.ConstantTimeCompare([]byte(credential), []byte(s.token)) == 1 {
			return true
		}
	case acl.Digest:
		who, _ := acl.Login(acl.Digest, []byte(credential), s.config.SuperDigest)
		if slices.ContainsFunc(who, func(id wire.Identity) bool { return id.Scheme == acl.Super }) {
			return true
		}
	}
	return isLocal(r)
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
