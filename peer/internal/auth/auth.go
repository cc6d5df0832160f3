// Package auth finds out who is at the other end of a connection, by TLS and SASL.
//
// Its files are read anew for each handshake and login, so a change needs no restart and no watcher.
// A connection that is open already is left alone, unless [Clients.Removed] says that its user has gone.
package auth

import (
	"errors"

	"github.com/go-logr/logr"

	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

// Guards are one member's defences, by port.
type Guards struct {
	Clients *Clients
	Members *Members
	Admin   *Admin
}

// Open reads every file that the settings name. The ensemble's id may be empty.
func Open(cfg *zoocfg.Config, ensemble string, log logr.Logger) (Guards, error) {
	var quorumTLS *stores
	if cfg.SSLQuorum || cfg.PortUnification || adminAcceptance(cfg.Admin) != plaintextOnly {
		var err error
		if quorumTLS, err = openStores("ssl.quorum.", cfg.QuorumTLS, ownIdentityCheck(cfg, ensemble), log); err != nil {
			return Guards{}, err
		}
	}
	clients, clientsErr := newClients(cfg, log)
	members, membersErr := newMembers(cfg, ensemble, quorumTLS, log)
	admin, adminErr := newAdmin(cfg.Admin, quorumTLS, log)
	return Guards{clients, members, admin}, errors.Join(clientsErr, membersErr, adminErr)
}
