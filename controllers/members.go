package controllers

import (
	"context"
	"net/http"
	"reflect"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/zkensemble/zkensemble/peer/adminapi"
)

const (
	// maxSilence ends a stream, on which a member speaks every second.
	maxSilence = 3 * time.Second
	askTimeout = time.Second
	minRedial  = 100 * time.Millisecond
	maxRedial  = time.Second
)

// addresses are the admin URLs of an ensemble's pods.
type addresses map[types.UID]string

// reports are the words of those of an ensemble's pods that answer.
type reports map[types.UID]*adminapi.Status

// members follows every member's status as a stream, so that a change shows at once and no reconcile waits for the network.
type members struct {
	http  *http.Client
	ctx   context.Context
	queue workqueue.TypedRateLimitingInterface[reconcile.Request]

	mu      sync.Mutex
	streams map[client.ObjectKey]map[types.UID]*stream
}

type stream struct {
	url  string
	stop context.CancelFunc
	// awaited is set until the first result, for a pod that was there before the operator.
	awaited bool
	report  *adminapi.Status
}

func newMembers(c *http.Client) *members {
	return &members{http: c, streams: map[client.ObjectKey]map[types.UID]*stream{}}
}

// start is called by the controller, before its first reconcile.
func (m *members) start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	m.ctx, m.queue = ctx, queue
	return nil
}

// follow keeps a stream to each of these pods and to no other of the ensemble's, and returns their latest reports.
// Until all have been tried once, heard is false: an operator that has just started must not report a lost quorum.
func (m *members) follow(ensemble client.ObjectKey, pods addresses) (latest reports, heard bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	before, known := m.streams[ensemble]
	for uid, s := range before {
		if pods[uid] != s.url {
			s.stop()
			delete(before, uid)
		}
	}
	now := make(map[types.UID]*stream, len(pods))
	latest, heard = reports{}, true
	for uid, url := range pods {
		s := before[uid]
		if s == nil {
			ctx, stop := context.WithCancel(m.ctx)
			s = &stream{url: url, stop: stop, awaited: !known}
			go m.listen(ctx, ensemble, s)
		}
		now[uid], latest[uid], heard = s, s.report, heard && !s.awaited
	}
	m.streams[ensemble] = now
	return latest, heard
}

func (m *members) forget(ensemble client.ObjectKey) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range m.streams[ensemble] {
		s.stop()
	}
	delete(m.streams, ensemble)
}

// ask gets a new report from each member whose stream is alive.
func (m *members) ask(ctx context.Context, ensemble client.ObjectKey) reports {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	answers := reports{}
	var asking sync.WaitGroup
	m.mu.Lock()
	for uid, s := range m.streams[ensemble] {
		if s.report == nil {
			continue
		}
		asking.Go(func() {
			if report, err := (adminapi.Client{URL: s.url, HTTP: m.http}).Status(ctx); err == nil {
				m.mu.Lock()
				defer m.mu.Unlock()
				answers[uid] = &report
			}
		})
	}
	m.mu.Unlock()
	asking.Wait()
	return answers
}

func (m *members) listen(ctx context.Context, ensemble client.ObjectKey, s *stream) {
	for delay := minRedial; ; delay = min(2*delay, maxRedial) {
		attempt, hangUp := context.WithCancel(ctx)
		silence := time.AfterFunc(maxSilence, hangUp)
		err := adminapi.Client{URL: s.url, HTTP: m.http}.Watch(attempt, func(report adminapi.Status) {
			silence.Reset(maxSilence)
			delay = minRedial
			m.record(ensemble, s, &report)
		})
		silence.Stop()
		hangUp()
		log.FromContext(ctx).V(1).Info("A member's stream ended", "ensemble", ensemble, "cause", err)
		m.record(ensemble, s, nil)
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
	}
}

func (m *members) record(ensemble client.ObjectKey, s *stream, report *adminapi.Status) {
	m.mu.Lock()
	news := s.awaited || !sameButForZxid(s.report, report)
	s.report, s.awaited = report, false
	m.mu.Unlock()
	if news {
		m.queue.Add(reconcile.Request{NamespacedName: ensemble})
	}
}

func sameButForZxid(a, b *adminapi.Status) bool {
	if a == nil || b == nil {
		return a == b
	}
	moved := *a
	moved.Zxid = b.Zxid
	return reflect.DeepEqual(&moved, b)
}
