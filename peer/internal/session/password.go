package session

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"

	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// Passwords derives a session's password from its ID, so that every member can check it and none stores it.
type Passwords struct {
	// Secret keys the passwords. Without one there are only Apache's, which anyone can compute.
	Secret       []byte
	IssueApache  bool
	AcceptApache bool
}

// Issue returns the password to give the owner of a session.
func (p Passwords) Issue(id wire.SessionID) wire.Password {
	if p.IssueApache || len(p.Secret) == 0 {
		return apachePassword(id)
	}
	return p.keyed(id)
}

// Accept reports whether offered is a password of the session.
func (p Passwords) Accept(id wire.SessionID, offered []byte) bool {
	is := func(want wire.Password) bool { return hmac.Equal(want[:], offered) }
	if len(p.Secret) == 0 {
		return is(apachePassword(id))
	}
	return is(p.keyed(id)) || p.AcceptApache && is(apachePassword(id))
}

func (p Passwords) keyed(id wire.SessionID) wire.Password {
	mac := hmac.New(sha256.New, p.Secret)
	mac.Write(wire.AppendInt64([]byte("session password"), id))
	return wire.Password(mac.Sum(nil))
}

// apachePassword is the first bytes of java.util.Random, seeded with the ID and a constant.
func apachePassword(id wire.SessionID) (password wire.Password) {
	const multiplier, mask = 0x5DEECE66D, 1<<48 - 1
	state := (uint64(id) ^ 0xB3415C00 ^ multiplier) & mask
	for i := 0; i < len(password); i += 4 {
		state = (state*multiplier + 11) & mask
		binary.LittleEndian.PutUint32(password[i:], uint32(state>>16))
	}
	return password
}
