package clientconn

import (
	"encoding/json"
	"net/netip"
	"slices"
	"time"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/internal/replica"
	"github.com/zkensemble/zkensemble/peer/internal/tree"
	"github.com/zkensemble/zkensemble/peer/internal/watch"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// surveyors are where a port-forward arrives from. Istio relays other hosts from elsewhere in 127/8.
var surveyors = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}

// checksPerLock is how many paths are looked up before writes get their turn.
const checksPerLock = 1000

// survey is the work of one [wire.OpSurvey]. All that takes long is done without the replica's lock.
type survey struct {
	*Server
	adminapi.SurveyRequest
	mayRead func(wire.ACL) bool
}

func (c *conn) survey(client *replica.Client, req wire.Request) {
	var body []byte
	s, code := survey{Server: c.server}, wire.OK
	switch {
	case !slices.Contains(surveyors, c.addr.Addr()):
		code = wire.Unimplemented
	case json.Unmarshal(req.Body, &s.SurveyRequest) != nil || s.Rows < 1 || s.Rows > adminapi.MaxSurveyRows || s.Sample > adminapi.MaxSurveySample:
		code = wire.BadArguments
	default:
		var found adminapi.Survey
		if found, code = s.run(client); code == wire.OK {
			body, _ = json.Marshal(found) // Its types all have a JSON form.
		}
	}
	c.server.engine.Step(func(r *replica.Replica) { r.AnswerSurvey(client, req, body, code) })
}

func (s *survey) run(client *replica.Client) (found adminapi.Survey, code wire.Code) {
	var top tree.Node
	var view *tree.View
	s.engine.Step(func(r *replica.Replica) {
		if s.mayRead, code = r.MayRead(client); code != wire.OK {
			return
		}
		var exists bool
		switch top, exists = r.State().Tree().Get([]byte(s.Path)); {
		case !exists:
			code = wire.NoNode
		case !s.mayRead(top.ACL()):
			code = wire.NoAuth
		default:
			view = r.State().Tree().View()
		}
	})
	if code != wire.OK {
		return found, code
	}
	if s.Depth > 0 {
		found.Subtrees = view.Largest(top, s.SurveyRequest, s.mayRead)
	}
	view.Close()

	var topics []watch.Topic
	s.engine.View(func(r *replica.Replica) {
		topics = r.State().WatchTopics()
		for path, count := range r.State().Tree().Counters() {
			found.Counters = append(found.Counters, adminapi.PathCount{Path: path, Count: count})
		}
	})
	found.Counters, found.Watched, found.Sessions = s.greatest(found.Counters), s.greatest(watchesByPath(topics)), s.busiest(client)
	return found, wire.OK
}

func watchesByPath(topics []watch.Topic) (list []adminapi.PathCount) {
	counts := make(map[string]int64, len(topics))
	for _, t := range topics {
		counts[t.Path] += int64(t.Watchers)
	}
	for path, count := range counts {
		list = append(list, adminapi.PathCount{Path: path, Count: count})
	}
	return list
}

// greatest keeps only paths that the client could have found by itself.
func (s *survey) greatest(all []adminapi.PathCount) (kept []adminapi.PathCount) {
	slices.SortFunc(all, adminapi.PathCount.GreatestFirst)
	for some := range slices.Chunk(all, checksPerLock) {
		s.engine.View(func(r *replica.Replica) {
			t := r.State().Tree()
			top, exists := t.Get([]byte(s.Path))
			for _, p := range some {
				if exists && t.Findable(top, []byte(p.Path), s.mayRead) {
					kept = append(kept, p)
				}
			}
		})
		if len(kept) >= s.Rows {
			return kept[:s.Rows]
		}
	}
	return kept
}

func (s *survey) busiest(asker *replica.Client) (list []adminapi.Activity) {
	before, began := map[*replica.Client]int64{}, time.Now()
	for _, c := range s.Connections() {
		if c.Client != nil {
			before[c.Client] = c.Client.Traffic(false).Received
		}
	}
	time.Sleep(s.Sample)
	conns, seconds := s.Connections(), time.Since(began).Seconds()
	s.engine.View(func(r *replica.Replica) {
		for _, c := range conns {
			if c.Client == nil || c.Client == asker {
				continue
			}
			a := adminapi.Activity{Client: c.Addr.String(), Since: c.Since, Requests: c.Client.Traffic(false).Received, Queued: c.Client.Queued()}
			if s.Sample > 0 {
				a.PerSecond = float64(max(a.Requests-before[c.Client], 0)) / seconds
			}
			if !r.SessionIDsAreSecret() {
				a.Session = c.Client.Session().Session.String()
			}
			list = append(list, a)
		}
	})
	slices.SortFunc(list, adminapi.Activity.BusiestFirst)
	return list[:min(len(list), s.Rows)]
}
