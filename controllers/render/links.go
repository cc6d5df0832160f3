package render

import (
	"slices"
	"strconv"

	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

// Links is how members secure their links and their session passwords. Members at neighbouring stages work
// together, and others do not, so a live ensemble moves one stage for each rollout.
type Links string

// The stages.
const (
	// LinksOpen works beside Apache members that have no TLS.
	LinksOpen Links = "Open"
	// LinksMixed uses TLS and keyed passwords, and still accepts what LinksOpen uses.
	LinksMixed Links = "Mixed"
	// LinksSecure accepts nothing else. It is the zero value, so that what is unknown is secure.
	LinksSecure Links = ""
)

var stages = []Links{LinksOpen, LinksMixed, LinksSecure}

// LinksOf reads the stage from the annotations of an ensemble's Secret or pod template.
func LinksOf(annotations map[string]string) Links {
	if l := Links(annotations[annotationLinks]); slices.Contains(stages, l) {
		return l
	}
	return LinksSecure
}

// Next returns the stage that is one more secure, if there is one.
func (l Links) Next() Links { return stages[min(slices.Index(stages, l)+1, len(stages)-1)] }

func (l Links) String() string {
	if l == LinksSecure {
		return "Secure"
	}
	return string(l)
}

func (l Links) settings() map[string]string {
	passwords := map[Links]zoocfg.SessionPasswords{LinksOpen: zoocfg.PasswordsApache, LinksMixed: zoocfg.PasswordsMixed, LinksSecure: zoocfg.PasswordsKeyed}
	return map[string]string{
		"sslQuorum":        strconv.FormatBool(l != LinksOpen),
		"portUnification":  strconv.FormatBool(l != LinksSecure),
		"sessionPasswords": string(passwords[l]),
	}
}
