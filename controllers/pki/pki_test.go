package pki

import (
	"bytes"
	"crypto/x509"
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"software.sslmate.com/src/go-pkcs12"

	"github.com/zkensemble/zkensemble/peer/pki"
)

const day = 24 * time.Hour

var born = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func need(inUse ...Keyring) Need {
	n := Need{Ensemble: "E", Holders: []Holder{{"zk-0", 1, []string{"zk.shop", "zk"}}, {"zk-1", 2, []string{"zk", "zk"}}}}
	for _, k := range inUse {
		n.InUse = append(n.InUse, k.Authority())
	}
	return n
}

func renew(t *testing.T, k Keyring, n Need, age time.Duration) Keyring {
	t.Helper()
	next, err := k.Renewed(n, born.Add(age))
	if err != nil {
		t.Fatal(err)
	}
	if again, _ := next.Renewed(n, born.Add(age)); !reflect.DeepEqual(again, next) {
		t.Fatal("renewal does not come to rest")
	}
	return next
}

// accepts reports whether a member with one keyring would accept all the members of another.
func accepts(judge, shown Keyring, age time.Duration) bool {
	return !slices.ContainsFunc(shown.Certificates.Certificates(), func(c *x509.Certificate) bool {
		_, err := c.Verify(x509.VerifyOptions{Roots: judge.Pool(), CurrentTime: born.Add(age)})
		return err != nil
	})
}

func sameKeys(a, b Keyring) bool {
	return bytes.Equal(a.AuthorityKey, b.AuthorityKey) && reflect.DeepEqual(a.MemberKeys, b.MemberKeys)
}

func TestEachKeyProvesOneMemberAndNoneTheOperator(t *testing.T) {
	k := renew(t, Keyring{}, need(), 0)
	for name, want := range map[string]pki.Identity{"zk-0": pki.Member("E", 1), "zk-1": pki.Member("E", 2)} {
		key, _ := pki.ParseKey(k.MemberKeys[name], "")
		fitting := slices.DeleteFunc(k.Certificates.Certificates(), func(c *x509.Certificate) bool { return !pki.Fits(c, key) })
		if len(fitting) != 1 || want.Check(fitting[0]) != nil || fitting[0].IsCA {
			t.Errorf("the key of %s fits %v", name, fitting)
		}
	}
	operator, err := k.Operator("E", born)
	if err != nil || pki.Operator("E").Check(operator.Leaf) != nil || operator.Leaf.CheckSignatureFrom(k.Authority().Certificates()[0]) != nil {
		t.Errorf("the operator's certificate is no good: %v", err)
	}
	if accepts(k, renew(t, Keyring{}, need(), 0), 0) {
		t.Error("another ensemble's members are accepted")
	}
}

func TestOldAndRenewedCertificatesWorkTogetherForTwentyYears(t *testing.T) {
	first := renew(t, Keyring{}, need(), 0)
	k, renewals := first, 0
	for age := time.Duration(0); age < 20*365*day; age += 30 * day {
		next := renew(t, k, need(first), age)
		if !accepts(k, next, age) || !accepts(next, k, age) || !accepts(next, next, age+240*day) || !sameKeys(first, next) {
			t.Fatalf("after %d days, members would be refused, or need a restart", age/day)
		}
		if !bytes.Equal(k.Certificates, next.Certificates) {
			renewals++
		}
		k = next
	}
	if renewals < 40 || renewals > 61 || len(k.Authorities.Certificates()) != 1 {
		t.Errorf("%d renewals, and %d CAs", renewals, len(k.Authorities.Certificates()))
	}
}

func TestCertificatesOfAnotherTimeAreRenewed(t *testing.T) {
	k := renew(t, Keyring{}, need(), 0)
	for _, age := range []time.Duration{30 * 365 * day, -2 * day} {
		if next := renew(t, k, need(), age); accepts(k, k, age) || !accepts(next, next, age) || !sameKeys(k, next) {
			t.Errorf("at %d days", age/day)
		}
	}
}

func TestNewHolderOrHostDisturbsNobodyElse(t *testing.T) {
	k, n := renew(t, Keyring{}, need(), 0), need()
	n.Holders[1].Hosts = []string{"zk.example.com"}
	n.Holders = append(n.Holders, Holder{Name: "zk-observer-0", ID: 101})
	next := renew(t, k, n, day)
	certs := next.Certificates.Certificates()
	if len(certs) != 3 || !certs[0].Equal(k.Certificates.Certificates()[0]) || certs[1].VerifyHostname("zk.example.com") != nil ||
		!bytes.Equal(k.MemberKeys["zk-1"], next.MemberKeys["zk-1"]) {
		t.Errorf("got %v", certs)
	}
}

func TestLostKeyBringsNewKeysAndOldOnesAreTrustedWhileInUse(t *testing.T) {
	old := renew(t, Keyring{}, need(), 0)
	for name, lose := range map[string]func(k *Keyring){
		"everything":     func(k *Keyring) { *k = Keyring{} },
		"the CA's key":   func(k *Keyring) { k.AuthorityKey = nil },
		"a member's key": func(k *Keyring) { delete(k.MemberKeys, "zk-1") },
		"a swapped key":  func(k *Keyring) { k.MemberKeys["zk-1"] = k.MemberKeys["zk-0"] },
		"a damaged key":  func(k *Keyring) { k.AuthorityKey = k.AuthorityKey[:60] },
	} {
		k := old
		k.MemberKeys = maps.Clone(old.MemberKeys)
		lose(&k)
		both := renew(t, k, need(old, old), day)
		if bytes.Equal(both.MemberKeys["zk-0"], old.MemberKeys["zk-0"]) || !accepts(both, old, day) || !accepts(both, both, day) || accepts(old, both, day) {
			t.Errorf("%s: no new keys, or the running members are refused", name)
		}
		if midway := renew(t, both, need(old, both), day); !reflect.DeepEqual(midway, both) {
			t.Errorf("%s: the keyring changed during the rollout", name)
		}
		if after := renew(t, both, need(both), day); accepts(after, old, day) || !sameKeys(after, both) {
			t.Errorf("%s: the old keys are still good after the rollout", name)
		}
	}
}

func TestLostCertificatesNeedNoNewKeysAndAPodCannotAddACA(t *testing.T) {
	k, stranger := renew(t, Keyring{}, need(), 0), renew(t, Keyring{}, need(), 0)
	next := renew(t, Keyring{AuthorityKey: k.AuthorityKey, MemberKeys: k.MemberKeys}, need(k, stranger), day)
	if !sameKeys(k, next) || !accepts(k, next, day) || !accepts(next, k, day) || accepts(next, stranger, day) {
		t.Error("the keys changed, or the wrong members are accepted")
	}
}

func TestPublishGivesOnlyCertificatesAndAlwaysTheSameBytes(t *testing.T) {
	old := renew(t, Keyring{}, need(), 0)
	k := renew(t, Keyring{}, need(old), 0)
	text, store, err := Publish(slices.Concat(k.AuthorityKey, k.Authorities))
	if err != nil || !bytes.Equal(text, k.Authorities) {
		t.Fatalf("%v\n%s", err, text)
	}
	if certs, err := pkcs12.DecodeTrustStore(store, ""); err != nil || len(certs) != 2 {
		t.Errorf("%d certificates: %v", len(certs), err)
	}
	if _, again, _ := Publish(k.Authorities); !bytes.Equal(store, again) {
		t.Error("each reconcile would write the ConfigMap")
	}
}
