package controllers

import (
	"context"
	"crypto/tls"
	"crypto/x509"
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
	"github.com/zkensemble/zkensemble/peer/pki"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

const (
	// maxSilence ends a stream, on which a member speaks every second.
	maxSilence = 3 * time.Second
	askTimeout = time.Second
	minRedial  = 100 * time.Millisecond
	maxRedial  = time.Second
)

// address is a member's admin port, and what must be proved there.
type address struct {
	url         string
	ensemble    string
	member      quorum.ServerID
	authorities *x509.CertPool
}

// addresses are those of an ensemble's pods.
type addresses map[types.UID]address

// reports are the words of those of an ensemble's pods that answer.
type reports map[types.UID]*adminapi.Status

// members follows every member's status as a stream, so that a change shows at once and no reconcile waits for the network.
type members struct {
	dial  Dialer
	ctx   context.Context
	queue workqueue.TypedRateLimitingInterface[reconcile.Request]

	mu      sync.Mutex
	streams map[client.ObjectKey]map[types.UID]*stream
}

type stream struct {
	address address
	stop    context.CancelFunc
	// awaited is set until the first result, for a pod that was there before the operator.
	awaited bool
	report  *adminapi.Status
}

func newMembers(dial Dialer) *members {
	return &members{dial: dial, streams: map[client.ObjectKey]map[types.UID]*stream{}}
}

// client calls a member. A report needs no certificate, so a member that has yet to trust a new CA still gives one.
func (m *members) client(to address, certificate tls.Certificate) adminapi.Client {
	return adminapi.Client{URL: to.url, HTTP: &http.Client{Transport: &http.Transport{
		DialContext:     m.dial,
		TLSClientConfig: pki.DialConfig(certificate, to.authorities, pki.Member(to.ensemble, to.member)),
		// A handshake outlives the request that began it.
		TLSHandshakeTimeout: maxSilence,
		DisableKeepAlives:   true,
	}}}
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
		if pods[uid].url != s.address.url {
			s.stop()
			delete(before, uid)
		}
	}
	now := make(map[types.UID]*stream, len(pods))
	latest, heard = reports{}, true
	for uid, at := range pods {
		s := before[uid]
		if s == nil {
			ctx, stop := context.WithCancel(m.ctx)
			s = &stream{stop: stop, awaited: !known}
			go m.listen(ctx, ensemble, s)
		}
		s.address = at // The next dial trusts the CAs of the day.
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
		member := m.client(s.address, tls.Certificate{})
		asking.Go(func() {
			if report, err := member.Status(ctx); err == nil {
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
		m.mu.Lock()
		member := m.client(s.address, tls.Certificate{})
		m.mu.Unlock()
		attempt, hangUp := context.WithCancel(ctx)
		silence := time.AfterFunc(maxSilence, hangUp)
		err := member.Watch(attempt, func(report adminapi.Status) {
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
