package acl

import (
	"encoding/asn1"
	"fmt"
	"slices"
	"strings"
)

// keywords are the attributes that RFC 2253 names. Java spells any other as a number, with its value in hexadecimal.
var keywords = map[string]string{
	"2.5.4.3": "CN", "2.5.4.6": "C", "2.5.4.7": "L", "2.5.4.8": "ST", "2.5.4.9": "STREET", "2.5.4.10": "O", "2.5.4.11": "OU",
	"0.9.2342.19200300.100.1.25": "DC", "0.9.2342.19200300.100.1.1": "UID",
}

type attribute struct {
	Type  asn1.ObjectIdentifier
	Value asn1.RawValue
}

// attributeSET has the suffix by which package asn1 knows a set.
type attributeSET []attribute

// DistinguishedName returns a certificate's encoded subject as Java spells it, which is its id in the x509 scheme.
// Go's own spelling reorders attributes, names others than Java does, and escapes differently.
func DistinguishedName(subject []byte) (string, error) {
	var sets []attributeSET
	if _, err := asn1.Unmarshal(subject, &sets); err != nil {
		return "", fmt.Errorf("read a certificate's subject: %w", err)
	}
	var names []string
	for _, set := range slices.Backward(sets) {
		parts := make([]string, len(set))
		for i, a := range set {
			parts[i] = a.String()
		}
		names = append(names, strings.Join(parts, "+"))
	}
	return strings.Join(names, ","), nil
}

func (a attribute) String() string {
	name, named := keywords[a.Type.String()]
	if !named {
		name = a.Type.String()
	}
	var text string
	if _, err := asn1.Unmarshal(a.Value.FullBytes, &text); err != nil || !named {
		return fmt.Sprintf("%s=#%x", name, a.Value.FullBytes)
	}
	const blanks = " \r"
	first, end := len(text)-len(strings.TrimLeft(text, blanks)), len(strings.TrimRight(text, blanks))
	out := []byte(name + "=")
	for i, c := range []byte(text) {
		switch {
		case c == 0:
			out = append(out, `\00`...)
		case i < first || i >= end || strings.IndexByte(`,=+<>#;"\`, c) >= 0:
			out = append(out, '\\', c)
		default:
			out = append(out, c)
		}
	}
	return string(out)
}
