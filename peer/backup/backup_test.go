package backup_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/zkensemble/zkensemble/peer"
	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/backup"
	"github.com/zkensemble/zkensemble/peer/datadir"
	"github.com/zkensemble/zkensemble/peer/peertest"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

var noon = time.Date(2027, time.January, 4, 12, 0, 0, 0, time.UTC)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// connect uses a callback, since the client's own channel drops events when it is full.
func connect(t *testing.T, addrs ...string) (c *zk.Conn, expired <-chan struct{}) {
	session, expire := context.WithCancel(context.Background())
	t.Cleanup(expire)
	c, _, err := zk.Connect(addrs, 30*time.Second, zk.WithLogInfo(false), zk.WithEventCallback(func(e zk.Event) {
		if e.State == zk.StateExpired {
			expire()
		}
	}))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c, session.Done()
}

func create(c *zk.Conn, path string, flags int32) {
	must(c.Create(path, []byte("data of "+path), flags, zk.WorldACL(zk.PermAll)))
}

func options(e *peertest.Ensemble, hour int) backup.Options {
	o := backup.Options{Series: "zk", Keep: 2, Now: noon.Add(time.Duration(hour) * time.Hour)}
	for _, m := range e.Members() {
		o.Members = append(o.Members, m.Admin())
	}
	return o
}

func wantError(t *testing.T, err error, mention string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), mention) {
		t.Errorf("got %v, want a mention of %q", err, mention)
	}
}

func TestARestoreTellsClientsFromItsFutureThatTheyHaveExpired(t *testing.T) {
	e, dir := peertest.Start(t, 3), t.TempDir()
	c, expired := connect(t, e.Addrs()...)
	create(c, "/kept", 0)
	create(c, "/kept/ephemeral", zk.FlagEphemeral)
	saved := must(backup.Save(t.Context(), must(backup.Open(dir)), options(e, 0)))
	for range 3 {
		if err := e.Leader().Admin().Handoff(t.Context(), adminapi.Handoff{}); err != nil {
			t.Fatal(err)
		}
	}
	create(c, "/later", 0)

	source := backup.Source{Location: filepath.Join(dir, saved.File), SHA256: saved.SHA256}
	for _, m := range e.Members() {
		m.Stop()
	}
	for _, m := range e.Members() {
		_, err := must(source.Load(t.Context())).Restore(datadir.Dirs{Data: m.Config.DataDir}, datadir.Limits{}, nil, noon)
		wantError(t, err, "nothing is overwritten")
		m.Config.DataDir, m.Config.DataLogDir = t.TempDir(), t.TempDir()
		for range 2 { // The second is a retry by someone who did not hear of the first.
			must(must(source.Load(t.Context())).Restore(datadir.Dirs{Data: m.Config.DataDir, Log: m.Config.DataLogDir}, datadir.Limits{}, nil, noon))
		}
	}
	for _, m := range e.Members() {
		m.Start()
		t.Cleanup(m.Stop) // Before its new directories go.
	}
	select {
	case <-expired:
	case <-time.After(30 * time.Second):
		t.Fatal("the old client was never told that its session had expired")
	}
	c, _ = connect(t, e.Leader().Addr())
	for path, want := range map[string]bool{"/kept": true, "/kept/ephemeral": false, "/later": false} {
		if exists, _, err := c.Exists(path); exists != want || err != nil {
			t.Errorf("%s exists: %t (%v)", path, exists, err)
		}
	}
}

func TestAVoterThatIsRestoredLateTakesNoWriteAway(t *testing.T) {
	e, dir := peertest.Start(t, 3), t.TempDir()
	e.Leader()
	saved := must(backup.Save(t.Context(), must(backup.Open(dir)), options(e, 0)))
	source := backup.Source{Location: filepath.Join(dir, saved.File)}
	for _, m := range e.Members() {
		m.Stop()
	}
	restore := func(m *peertest.Member, at time.Time) {
		m.Config.DataDir, m.Config.DataLogDir = t.TempDir(), t.TempDir()
		must(must(source.Load(t.Context())).Restore(datadir.Dirs{Data: m.Config.DataDir, Log: m.Config.DataLogDir}, datadir.Limits{}, nil, at))
		m.Start()
		t.Cleanup(m.Stop) // Before its new directories go.
	}
	first, second, late := e.Members()[0], e.Members()[1], e.Members()[2]
	restore(first, noon)
	restore(second, noon.Add(time.Minute))
	c, _ := connect(t, e.Leader().Addr())
	create(c, "/since", 0)
	second.Stop() // So the late one has a say.
	restore(late, noon.Add(time.Hour))
	e.Leader()
	c, _ = connect(t, late.Addr())
	if exists, _, err := c.Exists("/since"); !exists || err != nil {
		t.Errorf("an acknowledged write is gone (%v)", err)
	}
}

func TestAVoterThatIsRestoredAloneLeadsTheEmptyOnes(t *testing.T) {
	e, dir := peertest.Start(t, 3, func(c *peer.Config) { c.ReconfigEnabled = true }), t.TempDir()
	c, _ := connect(t, e.Leader().Addr())
	create(c, "/kept", 0)
	saved := must(backup.Save(t.Context(), must(backup.Open(dir)), options(e, 0)))
	for _, m := range e.Members() {
		m.Stop()
		m.Config.DataDir, m.Config.DataLogDir, m.Config.FoundEnsemble = t.TempDir(), t.TempDir(), false
	}
	alone := &e.Members()[0].Config
	contents := must(backup.Source{Location: filepath.Join(dir, saved.File)}.Load(t.Context()))
	must(contents.Restore(datadir.Dirs{Data: alone.DataDir, Log: alone.DataLogDir}, datadir.Limits{}, &alone.Self, noon))
	stored, _, err := zoocfg.Load("zoo.cfg", func(path string) ([]byte, error) {
		if path == "zoo.cfg" {
			return []byte("initLimit=5\nsyncLimit=5\nmembershipInDataDir=true\ndataDir=" + alone.DataDir), nil
		}
		return os.ReadFile(path)
	})
	alone.Members = must(stored, err).Members
	for _, m := range e.Members() {
		m.Start()
		t.Cleanup(m.Stop) // Before its new directories go.
	}
	e.Leader()
	c, _ = connect(t, e.Members()[2].Addr())
	if _, stat, err := c.Get("/kept"); err != nil || must(c.Set("/kept", nil, -1)).Mzxid>>32 < stat.Mzxid>>32+1<<16 {
		t.Errorf("the node is missing, or the epoch has not leapt (%v)", err)
	}
}

func TestABackupHoldsEveryWriteBeforeIt(t *testing.T) {
	e, place := peertest.Start(t, 3), must(backup.Open(t.TempDir()))
	c, _ := connect(t, e.Leader().Addr())
	create(c, "/counter", 0)
	for i := range 20 {
		o := options(e, i)
		o.Members = []adminapi.Client{e.Followers()[0].Admin()}
		written := must(c.Set("/counter", nil, -1)).Mzxid
		if saved := must(backup.Save(t.Context(), place, o)); int64(saved.Zxid) < written {
			t.Fatalf("the backup is of %v, and %#x had been acknowledged", saved.Zxid, written)
		}
	}
}

// faulty is a place that stores something other than what it is given.
type faulty struct{ backup.Place }

func (f faulty) Put(ctx context.Context, name string, r io.Reader) error {
	return f.Place.Put(ctx, name, io.MultiReader(r, strings.NewReader("!")))
}

func TestOnlyAGoodBackupDeletesOldOnesAndOnlyOfItsSeries(t *testing.T) {
	e, dir := peertest.Start(t, 1), t.TempDir()
	place := must(backup.Open(dir))
	other := options(e, 0)
	other.Series = "zk-other"
	want := []string{must(backup.Save(t.Context(), place, other)).File}
	must(0, os.WriteFile(filepath.Join(dir, ".zk-20270104T110000Z.snapshot.1.gz123"), nil, 0o600)) // Left by a process that was killed.
	for hour := range 4 {
		if saved := must(backup.Save(t.Context(), place, options(e, hour))); hour >= 2 {
			want = append(want, saved.File)
		}
	}

	body, _, err := e.Leader().Admin().Snapshot(t.Context())
	whole := must(io.ReadAll(must(body, err)))
	for _, end := range []func(){func() {}, func() { panic(http.ErrAbortHandler) }} {
		member := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == adminapi.PathStatus {
				fmt.Fprint(w, `{"state": "Serving"}`)
				return
			}
			w.Header().Set(adminapi.HeaderZxid, "0x1")
			must(w.Write(whole[:len(whole)/2]))
			w.(http.Flusher).Flush()
			end()
		}))
		o := options(e, 9)
		o.Members = []adminapi.Client{{URL: member.URL}}
		_, err = backup.Save(t.Context(), place, o)
		wantError(t, err, "broke off")
		member.Close()
	}
	_, err = backup.Save(t.Context(), faulty{place}, options(e, 9))
	wantError(t, err, "does not read back")

	if slices.Sort(want); !slices.Equal(must(place.List(t.Context())), want) {
		t.Errorf("left %q, want %q", must(place.List(t.Context())), want)
	}
}

func TestARestoreVerifiesItsSource(t *testing.T) {
	e, dir := peertest.Start(t, 1), t.TempDir()
	c, _ := connect(t, e.Addrs()...)
	create(c, "/big", 0)
	saved := must(backup.Save(t.Context(), must(backup.Open(dir)), options(e, 0)))
	path := filepath.Join(dir, saved.File)
	load := func(s backup.Source) error { _, err := s.Load(t.Context()); return err }
	wantError(t, load(backup.Source{Location: path + "x"}), saved.File)
	wantError(t, load(backup.Source{Location: dir}), saved.File)
	wantError(t, load(backup.Source{Location: path, SHA256: "00"}), saved.SHA256)
	_, err := must(backup.Source{Location: path}.Load(t.Context())).Restore(datadir.Dirs{Data: t.TempDir()}, datadir.Limits{MaxBuffer: 5}, nil, noon)
	wantError(t, err, `"/big" holds 12 bytes`)

	whole := must(os.ReadFile(path))
	const gzipHeader = 10
	for i := gzipHeader; i < len(whole); i++ {
		changed := bytes.Clone(whole)
		changed[i] ^= 0xff
		_, cutErr := datadir.ReadSnapshot(saved.File, bytes.NewReader(whole[:i]))
		_, changedErr := datadir.ReadSnapshot(saved.File, bytes.NewReader(changed))
		if cutErr == nil || changedErr == nil && i >= len(whole)-8 {
			t.Fatalf("damage at byte %d of %d went unnoticed: %v", i, len(whole), errors.Join(cutErr, changedErr))
		}
	}

	e.Leader().Stop()
	dataDir := e.Members()[0].Config.DataDir
	must(backup.Source{Location: dataDir}.Load(t.Context()))
	for _, log := range must(filepath.Glob(dataDir + "/version-2/log.*")) {
		must(0, os.Remove(log))
	}
	must(0, os.Remove(dataDir+"/version-2/zkpeer.floor")) // Apache has none.
	wantError(t, load(backup.Source{Location: dataDir}), "no logs")
}

func TestS3NeedsAnIdentityOfItsOwn(t *testing.T) {
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_FULL_URI"} {
		t.Setenv(name, "")
	}
	t.Setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1")
	_, err := backup.Open("s3://bucket/prefix")
	wantError(t, err, "no credentials")
}
