package auth

import "time"

// Expiries says when each certificate that the member would present now runs out, by whom it is for.
func (g Guards) Expiries() map[string]time.Time {
	expiries := map[string]time.Time{}
	for use, files := range map[string]*stores{"members": g.Admin.gate.stores, "clients": g.Clients.secure.stores} {
		if files != nil {
			expiries[use] = files.own().Leaf.NotAfter
		}
	}
	return expiries
}
