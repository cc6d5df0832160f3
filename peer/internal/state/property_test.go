package state_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/zkensemble/zkensemble/peer/internal/acl"
	"github.com/zkensemble/zkensemble/peer/internal/state"
	"github.com/zkensemble/zkensemble/peer/internal/tree"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// workload makes writes that collide often: few names, few versions, and sessions that come and go.
type workload struct {
	*rand.Rand
	sessions [3]wire.SessionID
	last     wire.SessionID
}

func newWorkload(seed uint64) *workload { return &workload{Rand: rand.New(rand.NewPCG(seed, 1))} }

func pick[T any](w *workload, options ...T) T { return options[w.IntN(len(options))] }

func (w *workload) operation() wire.Operation {
	path := pick(w, "/a", "/b") + pick(w, "", "", "/a", "/b") + pick(w, "", "", "/a", "/b")
	data := strings.Repeat(pick(w, "x", "y"), pick(w, 0, 3, 3, 40, 300))
	list := pick(w, open, open, open, creatorOnly, acl.Everyone(wire.PermAll&^wire.PermWrite))
	version := pick[int32](w, -1, -1, 0, 1)
	return under(list, holding(data, at(version, pick(w,
		create(path), create(path), ephemeral(path), container(path), expiring(path, 5),
		createAs(wire.OpCreate2, path, wire.ModeEphemeralSequential),
		remove(path), remove(path), remove(path), set(path, ""), set(path, ""), setACL(path, nil), check(path, 0),
	))))
}

func (w *workload) next() wire.Write {
	who := w.IntN(len(w.sessions))
	write := wire.Write{Session: w.sessions[who], Identities: []wire.Identity{{Scheme: acl.SASL, ID: fmt.Sprint(who)}}}
	switch roll := w.IntN(20); {
	case write.Session == 0:
		w.last++
		w.sessions[who], write.Session, write.Op, write.Body = w.last, w.last, wire.OpCreateSession, timeout
	case roll == 0:
		w.sessions[who], write.Op = 0, wire.OpCloseSession
	case roll == 1:
		write.Session, write.Op, write.Body = 0, wire.OpDeleteContainer, w.operation().Path
	case roll < 9:
		operations := []wire.Operation{w.operation(), w.operation(), w.operation()}
		write.Op, write.Body = wire.OpMulti, wire.AppendMulti(nil, operations[w.IntN(3):]...)
	default:
		o := w.operation()
		write.Op, write.Body = o.Op, o.Append(nil)
	}
	return write
}

var everything = state.Options{ExtendedTypes: true, EnforceQuota: true}

func serverWithQuota(t testing.TB) *server {
	const dir = "/zookeeper/quota/a"
	s := newServer(t, everything)
	(&client{server: s}).must(create(dir), create(dir+"/zookeeper_stats"),
		holding("count=-1,bytes=-1=;byteHardLimit=700;countHardLimit=5", create(dir+"/zookeeper_limits")))
	return s
}

func TestPipeliningChangesNoTransactionAndNoReply(t *testing.T) {
	for seed := range uint64(100) {
		w, patient, hasty := newWorkload(seed), serverWithQuota(t), serverWithQuota(t)
		var want, got [][]byte
		for step := range 400 {
			write := w.next()
			patient.now++
			hasty.now++
			if a, b := patient.propose(write), hasty.propose(write); !bytes.Equal(a, b) {
				t.Fatalf("seed %d, step %d:\none at a time %q\npipelined     %q", seed, step, a, b)
			}
			want = append(want, patient.commit())
			for behind := w.IntN(2 + int(seed)*8); len(hasty.log)-hasty.applied > behind; {
				got = append(got, hasty.applyNext())
			}
		}
		for hasty.applied < len(hasty.log) {
			got = append(got, hasty.applyNext())
		}
		if !slices.EqualFunc(got, want, bytes.Equal) || !bytes.Equal(hasty.snapshot(), patient.snapshot()) {
			t.Fatalf("seed %d: replies or trees differ", seed)
		}
	}
}

func TestViewsAreUnchangedByLaterWrites(t *testing.T) {
	var readers sync.WaitGroup
	defer readers.Wait()
	for seed := range uint64(20) {
		w, s := newWorkload(seed), serverWithQuota(t)
		run := func() {
			for range 50 {
				s.propose(w.next())
				s.commit()
			}
		}
		for range 10 {
			want, early, late := s.snapshot(), s.Tree().View(), s.Tree().View()
			readers.Go(func() {
				defer early.Close()
				if !bytes.Equal(bodyOf(t, early), want) {
					t.Errorf("seed %d: a view changed while it was read", seed)
				}
			})
			run()
			if !bytes.Equal(bodyOf(t, late), want) {
				t.Errorf("seed %d: a view changed before it was read", seed)
			}
			late.Close()
			run()
		}
	}
}

// describe lists all that clients can see, whatever the order of children and the keys of ACLs.
func describe(data *tree.Tree) []string {
	lines := []string{fmt.Sprint(
		maps.Collect(data.Sessions()), data.NodeCount(), data.EphemeralCount(), data.ApproximateDataSize(),
	)}
	for paths := []string{""}; len(paths) > 0; paths = paths[1:] {
		n, _ := data.Get([]byte(paths[0]))
		lines = append(lines, fmt.Sprintf("%s %q %q %+v", paths[0], n.Data(), n.ACL(), n.Stat()))
		for name := range n.Children() {
			paths = append(paths, paths[0]+"/"+string(name))
		}
	}
	slices.Sort(lines)
	return lines
}

// A snapshot that Apache names for one zxid can reflect any number of later ones.
func TestReplayOverALaterSnapshotGivesTheSameTree(t *testing.T) {
	for seed := range uint64(200) {
		w, original := newWorkload(seed), serverWithQuota(t)
		var fuzzy []byte
		begun := w.IntN(100)
		finished := begun + w.IntN(100)
		for step := range 200 {
			if step == finished {
				fuzzy = original.snapshot()
			}
			original.propose(w.next())
			original.commit()
		}
		begun += len(original.log) - 200
		replica := serverOn(t, load(t, fuzzy, wire.Zxid(begun)), everything)
		replica.log = original.log[begun:]
		replica.commit()
		if equal(t, describe(replica.Tree()), describe(original.Tree())); t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
}

func busyServer(t testing.TB) *server {
	w, s := newWorkload(1), serverWithQuota(t)
	for range 60 {
		s.propose(w.next())
	}
	s.commit()
	return s
}

func survivesARestart(t *testing.T, s *server) {
	t.Helper()
	restarted := load(t, s.snapshot(), s.zxid)
	before, after := s.Tree().View(), restarted.View()
	defer before.Close()
	defer after.Close()
	equal(t, after.Digest(), before.Digest())
	equal(t, restarted.NodeCount(), s.Tree().NodeCount())
}

func FuzzRequest(f *testing.F) {
	w := newWorkload(2)
	for range 40 {
		write := w.next()
		f.Add(int32(write.Op), write.Body)
	}
	f.Add(int32(wire.OpGetChildren2), watching(wire.OpGetChildren2, "/a").Append(nil))
	f.Add(int32(wire.OpMultiRead), wire.AppendMulti(nil, read(wire.OpGetData, "/a")))
	f.Add(int32(wire.OpSetWatches), watchLists(0, []string{"/a"}, []string{"/c"}, []string{"/"}))
	f.Add(int32(wire.OpAddWatch), pathAnd("/", recursive))
	f.Fuzz(func(t *testing.T, op int32, body []byte) {
		s := busyServer(t)
		c := s.connect("alice:secret")
		r := c.call(wire.OpCode(op), body)
		if r.code != wire.OK && len(r.Rest()) > 0 {
			t.Errorf("error %d has a body", r.code)
		}
		if last := s.log[len(s.log)-1]; !wire.OpCode(op).IsRead() && last.ErrorCode() != r.code {
			t.Errorf("prepare said %d, but applying said %d", last.ErrorCode(), r.code)
		}
		survivesARestart(t, s)
	})
}

func FuzzTransaction(f *testing.F) {
	for _, txn := range busyServer(f).log {
		f.Add([]byte(txn))
	}
	f.Fuzz(func(t *testing.T, txn []byte) {
		s := busyServer(t)
		before := s.snapshot()
		if err := s.Apply(txn); err != nil && !bytes.Equal(s.snapshot(), before) {
			t.Errorf("the tree changed despite: %v", err)
		}
		survivesARestart(t, s)
	})
}

func FuzzSnapshot(f *testing.F) {
	f.Add(newServer(f, everything).snapshot())
	f.Add(busyServer(f).snapshot())
	f.Fuzz(func(t *testing.T, body []byte) {
		data, err := tree.Read(bytes.NewReader(body), 1)
		if err != nil {
			return
		}
		s, w := serverOn(t, data, everything), newWorkload(3)
		s.SetConfig("version=1", 1)
		for range 30 {
			s.propose(w.next())
		}
		s.commit()
		survivesARestart(t, s)
	})
}
