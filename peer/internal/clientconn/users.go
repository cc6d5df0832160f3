package clientconn

import (
	"context"
	"errors"
	"time"

	"github.com/zkensemble/zkensemble/peer/internal/netio"
	"github.com/zkensemble/zkensemble/peer/internal/replica"
)

var errUserRemoved = errors.New("the client's SASL user has been removed")

// WatchUsers closes the connections of SASL users that have been removed, until ctx ends.
// A user must be missing at two looks in a row, since a file that is being replaced can lack it for a moment.
func (s *Server) WatchUsers(ctx context.Context, every time.Duration) {
	var missing map[string]bool
	for s.cfg.Auth.HasUsers() && ctx.Err() == nil {
		missing = s.dropUsers(missing)
		netio.Sleep(ctx, every)
	}
}

// dropUsers disconnects the users that were missing and still are, and returns all that are missing now.
func (s *Server) dropUsers(wasMissing map[string]bool) map[string]bool {
	missing, removed := map[string]bool{}, s.cfg.Auth.Removed()
	for user, clients := range s.clientsByUser() {
		if missing[user] = removed(user); !missing[user] || !wasMissing[user] {
			continue
		}
		s.cfg.Log.Info("Closing the connections of a SASL user that has been removed", "user", user, "connections", len(clients))
		s.engine.Step(func(r *replica.Replica) {
			for _, client := range clients {
				r.Disconnect(client, errUserRemoved)
			}
		})
	}
	return missing
}

func (s *Server) clientsByUser() map[string][]*replica.Client {
	s.mu.Lock()
	defer s.mu.Unlock()
	byUser := map[string][]*replica.Client{}
	for c := range s.conns {
		if user := c.user.Load(); user != nil && c.ended.Load() == nil {
			byUser[*user] = append(byUser[*user], c.client.Load())
		}
	}
	return byUser
}
