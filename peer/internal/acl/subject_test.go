package acl_test

import (
	"crypto/x509/pkix"
	"encoding/asn1"
	"testing"

	"github.com/zkensemble/zkensemble/peer/internal/acl"
)

func TestASubjectIsSpeltAsJavaSpellsIt(t *testing.T) {
	one := func(value string, oid ...int) pkix.RelativeDistinguishedNameSET {
		return pkix.RelativeDistinguishedNameSET{{Type: oid, Value: value}}
	}
	name := func(value string) pkix.RelativeDistinguishedNameSET { return one(value, 2, 5, 4, 3) }
	for want, subject := range map[string]pkix.RDNSequence{
		"":                          {},
		"O=shop,CN=ann":             {name("ann"), one("shop", 2, 5, 4, 10)},
		`CN=ann\,O\=shop`:           {name("ann,O=shop")},
		`CN=\ \ é \#\00\ ,CN=a`:     {name("a"), name("  é #\x00 ")},
		"CN=a+OU=b,DC=org":          {one("org", 0, 9, 2342, 19200300, 100, 1, 25), append(name("a"), one("b", 2, 5, 4, 11)...)},
		"2.5.4.5=#130137,CN=device": {name("device"), one("7", 2, 5, 4, 5)},
	} {
		der, _ := asn1.Marshal(subject)
		if got, err := acl.DistinguishedName(der); got != want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}
