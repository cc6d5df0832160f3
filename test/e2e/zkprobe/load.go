package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"
)

const (
	sessions   = 9
	writePause = 100 * time.Millisecond
)

// report covers the whole load so far, but for LongestPause, which covers the time since the last report.
type report struct {
	Acknowledged, Lost, Expired, EphemeralsLost int
	LongestPause                                time.Duration
}

// writer is one session that holds an ephemeral node and keeps creating persistent ones.
type writer struct {
	conn    *zk.Conn
	dir     string
	session int64
	expired atomic.Int32

	mu           sync.Mutex
	acknowledged []string
	lastWrite    time.Time
	longestPause time.Duration
}

// writing is locked while the load is on hold.
var writing sync.RWMutex

func load(host string) error {
	writers := make([]*writer, sessions)
	for i := range writers {
		w, err := newWriter(host)
		if err != nil {
			return err
		}
		defer w.conn.Close()
		writers[i] = w
		go w.write()
	}
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		if input.Text() == "hold" {
			writing.Lock()
			fmt.Println("{}")
			input.Scan()
			writing.Unlock()
		}
		var r report
		asked := time.Now()
		for _, w := range writers {
			if err := w.auditPatiently(&r, asked); err != nil {
				return err
			}
		}
		if err := json.NewEncoder(os.Stdout).Encode(r); err != nil {
			return err
		}
	}
	return nil
}

func newWriter(host string) (w *writer, err error) {
	w = &writer{lastWrite: time.Now()}
	w.conn, err = connect(host, net.DialTimeout, func(e zk.Event) {
		if e.State == zk.StateExpired {
			w.expired.Add(1)
		}
	})
	if err != nil {
		return nil, err
	}
	w.session = w.conn.SessionID()
	if w.dir, err = w.conn.Create("/load-", nil, zk.FlagSequence, zk.WorldACL(zk.PermAll)); err != nil {
		return nil, err
	}
	_, err = w.conn.Create(w.ephemeral(), nil, zk.FlagEphemeral, zk.WorldACL(zk.PermAll))
	return w, err
}

func (w *writer) ephemeral() string { return w.dir + "-alive" }

func (w *writer) write() {
	for i := 0; ; i++ {
		name := fmt.Sprint(i)
		writing.RLock()
		_, err := w.conn.Create(w.dir+"/"+name, nil, 0, zk.WorldACL(zk.PermAll))
		if writing.RUnlock(); err == nil {
			w.mu.Lock()
			w.acknowledged = append(w.acknowledged, name)
			w.longestPause, w.lastWrite = max(w.longestPause, time.Since(w.lastWrite)), time.Now()
			w.mu.Unlock()
		}
		time.Sleep(writePause)
	}
}

func (w *writer) auditPatiently(r *report, asked time.Time) (err error) {
	for ; time.Since(asked) < 3*timeout; time.Sleep(writePause) {
		if err = w.audit(r, asked); err == nil {
			return nil
		}
	}
	return fmt.Errorf("audit %s: %w", w.dir, err)
}

// audit adds to the report only if the session has written since it was asked, and can read.
func (w *writer) audit(r *report, asked time.Time) error {
	w.mu.Lock()
	acknowledged, lastWrite := w.acknowledged, w.lastWrite
	w.mu.Unlock()
	if lastWrite.Before(asked) {
		return errors.New("no write succeeds")
	}
	_, syncErr := w.conn.Sync(w.dir)
	children, _, listErr := w.conn.Children(w.dir)
	alive, stat, existsErr := w.conn.Exists(w.ephemeral())
	if err := errors.Join(syncErr, listErr, existsErr); err != nil {
		return err
	}
	present := map[string]bool{}
	for _, name := range children {
		present[name] = true
	}
	for _, name := range acknowledged {
		if !present[name] {
			r.Lost++
		}
	}
	if !alive || stat.EphemeralOwner != w.session {
		r.EphemeralsLost++
	}
	r.Acknowledged += len(acknowledged)
	r.Expired += int(w.expired.Load())
	w.mu.Lock()
	defer w.mu.Unlock()
	r.LongestPause, w.longestPause = max(r.LongestPause, w.longestPause), 0
	return nil
}
