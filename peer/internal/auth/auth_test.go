package auth

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"golang.org/x/text/encoding/unicode"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/zkensemble/zkensemble/peer/pki"
	"github.com/zkensemble/zkensemble/peer/pki/pkitest"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

const password = "open sesame"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func file(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

func anyCertificate(*x509.Certificate) error { return nil }

func jks(t *testing.T, own *pkitest.Holder, trusted ...*x509.Certificate) []byte {
	store := keystore.New()
	if own != nil {
		must(t, store.SetPrivateKeyEntry("own", keystore.PrivateKeyEntry{
			PrivateKey: sure(x509.MarshalPKCS8PrivateKey(own.Key)), CertificateChain: []keystore.Certificate{{Type: "X.509", Content: own.Leaf.Raw}},
		}, []byte(password)))
	}
	for i, cert := range trusted {
		must(t, store.SetTrustedCertificateEntry(fmt.Sprint(i), keystore.TrustedCertificateEntry{Certificate: keystore.Certificate{Type: "X.509", Content: cert.Raw}}))
	}
	var out bytes.Buffer
	must(t, store.Store(&out, []byte(password)))
	return out.Bytes()
}

func TestEveryKindOfStoreGivesTheSameKeyAndAuthority(t *testing.T) {
	ca := pkitest.NewCA(t.TempDir())
	own := ca.NewHolder(pki.Request{})
	cert, key, trust := pki.EncodeCertificates(own.Leaf), sure(pki.EncodeKey(own.Key)), pki.EncodeCertificates(ca.Certificate)
	block := func(kind string, der []byte) []byte { return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}) }
	windows := func(text []byte) []byte { return []byte("\ufeff" + strings.ReplaceAll(string(text), "\n", "\r\n")) }
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes
	for name, c := range map[string]struct {
		keys, separateKey, trust []byte
		locked                   bool
	}{
		"PEM":              {keys: slices.Concat(cert, key), trust: trust},
		"a separate key":   {keys: cert, separateKey: key, trust: trust},
		"an EC key":        {keys: cert, separateKey: block("EC PRIVATE KEY", sure(x509.MarshalECPrivateKey(own.Key.(*ecdsa.PrivateKey)))), trust: trust},
		"saved by Windows": {keys: slices.Concat(windows(key), windows(cert)), trust: sure(utf16(trust))},
		"with remarks":     {keys: slices.Concat([]byte("0 s:CN=test\n"), cert, []byte("Bag Attributes\n"), key), trust: trust},
		"encrypted PEM":    {keys: slices.Concat(cert, block("ENCRYPTED PRIVATE KEY", sure(pkcs8.MarshalPrivateKey(own.Key, []byte(password), nil)))), trust: trust, locked: true},
		"JKS":              {keys: jks(t, &own), trust: jks(t, &own, ca.Certificate), locked: true},
		"PKCS12": {
			keys:  sure(pkcs12.Modern.Encode(own.Key, own.Leaf, []*x509.Certificate{ca.Certificate}, password)),
			trust: sure(pkcs12.LegacyDES.EncodeTrustStore([]*x509.Certificate{ca.Certificate}, password)), locked: true,
		},
	} {
		settings := zoocfg.TLS{
			KeyStore:   zoocfg.Store{Location: file(t, c.keys), Password: password},
			TrustStore: zoocfg.Store{Location: file(t, c.trust), PasswordPath: file(t, windows([]byte(password+"\n")))},
		}
		if c.separateKey != nil {
			settings.KeyLocation = file(t, c.separateKey)
		}
		s, err := openStores("ssl.", settings, anyCertificate, logr.Discard())
		if err != nil || !s.own().Leaf.Equal(own.Leaf) || len(s.own().Certificate) != 1 || !s.authorities().pool.Equal(ca.Pool()) {
			t.Errorf("%s: %v", name, err)
		}
		settings.KeyStore.Password = "not the password"
		if _, err := openStores("ssl.", settings, anyCertificate, logr.Discard()); (err != nil) != c.locked || strings.Contains(fmt.Sprint(err), "not the") {
			t.Errorf("%s, with the wrong password: %v", name, err)
		}
	}
}

func TestABrokenStoreIsRefusedByName(t *testing.T) {
	ca := pkitest.NewCA(t.TempDir())
	own, other := ca.NewHolder(pki.Request{}), ca.NewHolder(pki.Request{})
	cert, key := pki.EncodeCertificates(own.Leaf), sure(pki.EncodeKey(own.Key))
	for want, content := range map[string][]byte{
		"no certificate in PEM":        nil,
		"no private key in PEM":        cert,
		"is for the private key":       slices.Concat(key, pki.EncodeCertificates(other.Leaf)),
		"damaged or cut short":         slices.Concat(key, cert, cert[:100]),
		"one private key, and holds 0": jks(t, nil, own.Leaf),
		"the store is damaged":         jks(t, &own)[:100],
	} {
		path := file(t, content)
		_, err := openStores("ssl.", zoocfg.TLS{KeyStore: zoocfg.Store{Location: path, Password: password}}, anyCertificate, logr.Discard())
		if text := fmt.Sprint(err); !strings.Contains(text, "ssl.keyStore.location="+path) || !strings.Contains(text, want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAMemberPicksItsValidCertificateAndChainFromABundle(t *testing.T) {
	now := time.Now()
	authority := func(name string, parent *pki.Authority) *pki.Authority {
		key := sure(pki.NewKey())
		a := &pki.Authority{Key: key, Certificate: sure(pki.NewAuthority(name, key, now, now.Add(time.Hour))).Certificate}
		if parent != nil {
			a.Certificate = sure(x509.ParseCertificate(sure(x509.CreateCertificate(rand.Reader, a.Certificate, parent.Certificate, key.Public(), parent.Key))))
		}
		return a
	}
	root := authority("root", nil)
	issuer, key := authority("intermediate", root), sure(pki.NewKey())
	issue := func(r pki.Request, fromHour, untilHour int) *x509.Certificate {
		r.NotBefore, r.NotAfter = now.Add(time.Duration(fromHour)*time.Hour), now.Add(time.Duration(untilHour)*time.Hour)
		return sure(issuer.Issue(r))
	}
	mine := pki.Request{PublicKey: key.Public()}
	expired, early, valid := issue(mine, -2, -1), issue(mine, 1, 3), issue(mine, -1, 1)
	another := issue(pki.Request{PublicKey: root.Key.Public()}, -1, 1)
	ring := sure(newKeyring(key, []*x509.Certificate{root.Certificate, another, expired, early, issuer.Certificate, valid}))
	if got := ring.at(now).Certificate; !slices.EqualFunc(got, [][]byte{valid.Raw, issuer.Certificate.Raw}, bytes.Equal) {
		t.Errorf("presented %d certificates, and not the valid one with its issuer", len(got))
	}
	if ring.at(now.Add(2*time.Hour)).Leaf != early || ring.at(now.Add(9*time.Hour)).Leaf != expired {
		t.Error("the choice does not follow the time")
	}
}

func TestAFileThatBreaksKeepsItsValueAndIsReportedOnce(t *testing.T) {
	var lines []string
	path := file(t, []byte("first\n"))
	token := sure(load("admin.tokenFile", funcr.New(func(_, line string) { lines = append(lines, line) }, funcr.Options{}), parseToken, path))
	for i, step := range []struct {
		change func() error
		want   string
	}{
		{func() error { return os.WriteFile(path, []byte("other\n"), 0o600) }, "other"},
		{func() error { return os.Truncate(path, 0) }, "other"},
		{func() error { return os.Remove(path) }, "other"},
		{func() error { return os.WriteFile(path, []byte("third"), 0o600) }, "third"},
	} {
		must(t, step.change())
		if a, b := token.current(), token.current(); a != step.want || b != a || len(lines) != i+1 || strings.Contains(lines[i], a) {
			t.Errorf("step %d: got %q and %q, and the log has %q", i, a, b, lines)
		}
	}
}

func TestWhichCertificateProvesWhichMember(t *testing.T) {
	ca := pkitest.NewCA(t.TempDir())
	here := netip.MustParseAddr("192.0.2.2")
	dns := map[string][]netip.Addr{"two.example": {here}, "three.example": {netip.MustParseAddr("192.0.2.3")}}
	byHost := naming{ensemble: "orders", checkHost: true, resolve: func(host string) []netip.Addr { return dns[host] }}
	byURI, unchecked := naming{ensemble: "orders", requireURI: true}, naming{ensemble: "orders"}
	two, joiner := Claim{ID: 2, Host: "two.example"}, Claim{ID: 9}
	hosts := func(names ...string) pki.Request { return pki.Request{Hosts: names} }
	for name, c := range map[string]struct {
		naming naming
		cert   pki.Request
		claim  Claim
		proves bool
	}{
		"its own URI":                      {byURI, pki.Request{Identity: pki.Member("orders", 2)}, two, true},
		"a joiner's URI":                   {byURI, pki.Request{Identity: pki.Member("orders", 9)}, joiner, true},
		"another member's URI":             {byURI, pki.Request{Identity: pki.Member("orders", 3)}, two, false},
		"another ensemble's URI":           {byURI, pki.Request{Identity: pki.Member("billing", 2)}, two, false},
		"the operator's URI":               {byURI, pki.Request{Identity: pki.Operator("orders")}, two, false},
		"a host where a URI is required":   {byURI, hosts("two.example"), two, false},
		"a wrong URI with the right host":  {byHost, pki.Request{Identity: pki.Member("orders", 3), Hosts: []string{"two.example"}}, two, false},
		"a wrong URI, hosts unchecked":     {unchecked, pki.Request{Identity: pki.Member("orders", 3)}, two, false},
		"any host, hosts unchecked":        {unchecked, hosts("three.example"), two, true},
		"its host":                         {byHost, hosts("TWO.example"), two, true},
		"a wildcard":                       {byHost, hosts("*.example"), two, true},
		"its host's address":               {byHost, hosts("192.0.2.2"), two, true},
		"a common name alone":              {byHost, pki.Request{Name: "two.example"}, two, true},
		"a common name beside other names": {byHost, pki.Request{Name: "two.example", Hosts: []string{"three.example"}}, two, false},
		"another member's host":            {byHost, hosts("three.example", "192.0.2.3"), two, false},
		"the caller's own, as another":     {byHost, hosts("two.example", "192.0.2.2"), Claim{ID: 3, Host: "three.example"}, false},
		"a name that only reverse DNS could tie to the server line": {byHost, hosts("two.example"), Claim{ID: 2, Host: "192.0.2.2"}, false},
		"a joiner at its address":                                   {byHost, hosts("192.0.2.2"), joiner, true},
		"a joiner at its name's address":                            {byHost, hosts("two.example"), joiner, true},
		"a joiner somewhere else":                                   {byHost, hosts("three.example"), joiner, false},
		"a joiner with no host":                                     {byHost, pki.Request{Name: "client"}, joiner, false},
	} {
		if err := c.naming.check(ca.NewHolder(c.cert).Leaf, c.claim, here); (err == nil) != c.proves {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestUsersComeOnlyFromFilesInTheirDirectory(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "users")
	must(t, os.MkdirAll(filepath.Join(dir, "..data"), 0o700))
	for _, name := range []string{"ann", ".hidden", "..data/ann", "../outside"} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(" secret\r\n"), 0o600))
	}
	c := &Clients{settings: zoocfg.SASL{UsersDir: dir}}
	if got, known := c.password("ann"); got != " secret" || !known {
		t.Errorf("got %q", got)
	}
	for _, user := range []string{"", "/", "bob", ".hidden", "..data/ann", "../outside", "ann/", "./ann", "ann\x00"} {
		if _, known := c.password(user); known {
			t.Errorf("%q is a user", user)
		}
	}
}
