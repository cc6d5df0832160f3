package admin

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/pki"
)

func TestABackupsCertificateIsGoodOnlyForItsEnsemblesSnapshot(t *testing.T) {
	s := &Server{ensemble: "ours"}
	s.config.Admin.OperatorOnly, s.config.Admin.SnapshotEnabled = true, true
	for _, c := range []struct {
		identity pki.Identity
		path     string
		want     bool
	}{
		{pki.Backup("ours"), adminapi.PathSnapshot, true},
		{pki.Backup("ours"), adminapi.PathMembership, false},
		{pki.Backup("theirs"), adminapi.PathSnapshot, false},
		{pki.Member("ours", 1), adminapi.PathSnapshot, false},
	} {
		uri, _ := url.Parse(string(c.identity))
		r := httptest.NewRequest(http.MethodGet, c.path, nil)
		r.TLS = &tls.ConnectionState{VerifiedChains: [][]*x509.Certificate{{{URIs: []*url.URL{uri}}}}}
		if s.admits(r) != c.want || (s.forbids(r) == nil) != c.want {
			t.Errorf("%s at %s: want admitted to be %t", c.identity, c.path, c.want)
		}
	}
}
