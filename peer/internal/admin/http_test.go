package admin_test

import (
	"context"
	"crypto/sha1"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/zkensemble/zkensemble/peer/adminapi"
	"github.com/zkensemble/zkensemble/peer/internal/admin"
	"github.com/zkensemble/zkensemble/peer/internal/store"
	"github.com/zkensemble/zkensemble/peer/quorum"
)

const (
	local     = "127.0.0.1:40000"
	elsewhere = "192.0.2.1:40000"
)

// send hands a request straight to the handler, as if from an address. Headers come as name and value.
func send(h http.Handler, from, request string, headers ...string) *httptest.ResponseRecorder {
	parts := append(strings.SplitN(request, " ", 3), "")
	r := httptest.NewRequest(parts[0], "http://localhost:8080"+parts[1], strings.NewReader(parts[2]))
	r.RemoteAddr = from
	for header := range slices.Chunk(headers, 2) {
		if r.Header.Set(header[0], header[1]); header[0] == "Host" {
			r.Host = header[1]
		}
	}
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

func serve(t *testing.T, f *fake) adminapi.Client {
	server := httptest.NewServer(f.server().Handler())
	t.Cleanup(server.Close)
	return adminapi.Client{URL: server.URL}
}

func TestCommandsAnswerInApachesJSON(t *testing.T) {
	f := newFake(t)
	h := f.server().Handler()
	check := func(want map[string]string) {
		for name, text := range want {
			var got, want map[string]any
			w := send(h, local, "GET /commands/"+name)
			must(t, errors.Join(json.Unmarshal(w.Body.Bytes(), &got), json.Unmarshal([]byte(text), &want)))
			if diff := cmp.Diff(want, got); diff != "" || w.Code != http.StatusOK {
				t.Errorf("%s: %d (-want +got):\n%s", name, w.Code, diff)
			}
		}
	}
	check(map[string]string{
		"ruok":             `{"command":"ruok","error":null}`,
		"lead":             `{"command":"leader","error":null,"is_leader":true,"leader_id":2,"leader_ip":"b"}`,
		"wchp":             `{"command":"watches_by_path","error":null,"path_to_session_ids":{"/a":[-2,171],"/b":[171]}}`,
		"dump":             `{"command":"dump","error":null,"expiry_time_to_session_ids":{},"session_id_to_ephemeral_paths":{"171":["/lock"]}}`,
		"stmk?traceMask=4": `{"command":"set_trace_mask","error":null,"tracemask":4}`,
		"nonesuch":         `{"command":"nonesuch","error":"Unknown command: nonesuch"}`,
	})
	f.loseLeader()
	check(map[string]string{
		"ruok": `{"command":"ruok","error":"This ZooKeeper instance is not currently serving requests"}`,
		"gtmk": `{"command":"get_trace_mask","error":null,"tracemask":4}`,
	})
}

func TestAStrangerLearnsNoPathOrSessionAndChangesNothing(t *testing.T) {
	for _, standalone := range []bool{false, true} {
		f := newFake(t)
		f.writeBody = func(io.Writer) error { return nil }
		if standalone {
			f.config.Members = nil
		}
		h := f.server().Handler()
		links := regexp.MustCompile(`href="(.*?)"`).FindAllStringSubmatch(send(h, elsewhere, "GET /commands").Body.String(), -1)
		if len(links) != 28 {
			t.Errorf("%d commands are listed, and Apache has 28", len(links))
		}
		for _, link := range links {
			w := send(h, elsewhere, "GET "+link[1])
			if !json.Valid(w.Body.Bytes()) || regexp.MustCompile(`"/|session_id|ZKSN`).Match(w.Body.Bytes()) || len(f.orders()) > 0 {
				t.Errorf("%s: %s", link[1], w.Body)
			}
			if w := send(h, local, "GET "+link[1]); w.Code != http.StatusOK && link[1] != "/commands/restore" || w.Body.Len() == 0 {
				t.Errorf("%s from loopback: %d %s", link[1], w.Code, w.Body)
			}
			f.orders()
		}
	}
}

func TestWhoMayChangeThings(t *testing.T) {
	f := newFake(t)
	hash := sha1.Sum([]byte("super:secret"))
	f.config.SuperDigest = "super:" + base64.StdEncoding.EncodeToString(hash[:])
	h := f.server().Handler()
	for _, c := range []struct {
		from     string
		headers  []string
		admitted bool
	}{
		{local, nil, true},
		{"[::1]:40000", []string{"Host", "[::1]:8080"}, true},
		{elsewhere, []string{"Authorization", "Bearer " + token}, true},
		{elsewhere, []string{"Authorization", "digest super:secret"}, true},
		{elsewhere, nil, false},
		{elsewhere, []string{"Authorization", "Bearer wrong"}, false},
		{elsewhere, []string{"Authorization", "digest super:wrong"}, false},
		{elsewhere, []string{"X-Forwarded-For", "127.0.0.1"}, false},
		{local, []string{"X-Forwarded-For", "192.0.2.1"}, false},
		{local, []string{"Sec-Fetch-Site", "cross-site"}, false},
		{local, []string{"Host", "rebound.example:8080"}, false},
		{"127.0.0.6:40000", nil, false},
	} {
		for _, request := range []string{"POST /v1/handoff {}", "GET /commands/srst"} {
			w := send(h, c.from, request, c.headers...)
			if done := len(f.orders()) > 0; done != c.admitted || (w.Code == http.StatusUnauthorized) == c.admitted {
				t.Errorf("%s from %s with %q: %d", request, c.from, c.headers, w.Code)
			}
		}
	}
	tokenless := admin.New(f, admin.Options{Config: f.config}).Handler()
	if w := send(tokenless, elsewhere, "POST /v1/handoff {}", "Authorization", "Bearer "); w.Code != http.StatusUnauthorized {
		t.Errorf("an empty token: %d", w.Code)
	}
}

func TestTheClientsRequestsReachTheMember(t *testing.T) {
	f := newFake(t)
	c, ctx := serve(t, f), t.Context()
	must(t, errors.Join(
		c.Handoff(ctx, adminapi.Handoff{To: new(quorum.ServerID(3))}),
		c.ChangeMembership(ctx, adminapi.MembershipChange{Servers: []string{"server.1=a:1:2", "server.5=e:1:2"}, From: 0x10}),
		c.CreateChroot(ctx, adminapi.Chroot{Path: "/open"}),
		c.CreateChroot(ctx, adminapi.Chroot{Path: "/a/b", ACL: []adminapi.ACL{{Scheme: "ip", ID: "10.0.0.0/8", Permissions: "cr"}}})))
	want := []string{"hand off to 3", "from 10 to [1 5]", "create /open world:anyone:31", "create /a/b ip:10.0.0.0/8:5"}
	if diff := cmp.Diff(want, f.orders()); diff != "" {
		t.Error(diff)
	}
	if got, err := c.Digest(ctx); got != f.Digest() {
		t.Errorf("digest %v, %v", got, err)
	}
	f.change(func() { f.refusal = fmt.Errorf("%w: member 1 leads", admin.ErrConflict) })
	if err := c.Handoff(ctx, adminapi.Handoff{}); err == nil || !strings.Contains(err.Error(), "409 Conflict: refused: member 1 leads") {
		t.Error(err)
	}
}

func TestBadRequestsNeverReachTheMember(t *testing.T) {
	f := newFake(t)
	h := f.server().Handler()
	for request, want := range map[string]string{
		`/v1/handoff {"to":"three"}`:                "JSON",
		`/v1/membership {"servers":["server.1=a"]}`: "server.1",
		`/v1/membership {}`:                         "invalid",
		`/v1/chroots {"path":"/a/"}`:                `"/a/"`,
		`/v1/chroots {"path":"/zookeeper/quota/a"}`: "/zookeeper/quota/a",
		`/v1/chroots {"path":"/a","acls":[]}`:       `"acls"`,
		`/v1/chroots {"path":"/a","acl":[{"scheme":"world","id":"anyone","permissions":"rx"}]}`: `"rx"`,
		`/v1/chroots {"path":"/a","acl":[{"scheme":"auth","permissions":"r"}]}`:                 `"auth"`,
		`/v1/chroots {"path":"/` + strings.Repeat("a", 2<<20) + `"}`:                            "too large",
	} {
		if w := send(h, local, "POST "+request); w.Code != http.StatusBadRequest || !strings.Contains(w.Body.String(), want) {
			t.Errorf("%.80s: %d %s", request, w.Code, w.Body)
		}
	}
	f.config.ReconfigEnabled = false
	if w := send(f.server().Handler(), local, `POST /v1/membership {"servers":["server.1=a:1:2"]}`); w.Code != http.StatusConflict {
		t.Errorf("without reconfigEnabled: %d %s", w.Code, w.Body)
	}
	if told := f.orders(); len(told) > 0 {
		t.Errorf("told %q", told)
	}
}

func TestOnlyReadinessDependsOnAQuorum(t *testing.T) {
	f := newFake(t)
	f.config.Admin.CommandURL = ""
	h := f.server().Handler()
	probe := func() [3]int {
		return [3]int{send(h, elsewhere, "GET /livez").Code, send(h, elsewhere, "GET /readyz").Code, send(h, elsewhere, "GET /ruok").Code}
	}
	before := probe()
	f.loseLeader()
	if after := probe(); before != [3]int{200, 200, 200} || after != [3]int{200, 503, 200} {
		t.Errorf("%v, then %v", before, after)
	}
}

func TestAWatcherHearsOfALostLeader(t *testing.T) {
	f := newFake(t)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var roles []adminapi.Role
	err := serve(t, f).Watch(ctx, func(s adminapi.Status) {
		if roles = append(roles, s.Role); len(roles) == 1 {
			f.loseLeader()
		} else if s.Role == adminapi.Looking {
			stop()
		}
	})
	if !errors.Is(err, context.Canceled) || !slices.Equal(slices.Compact(roles), []adminapi.Role{adminapi.Leader, adminapi.Looking}) {
		t.Errorf("heard %v, then %v", roles, err)
	}
}

func TestASnapshotArrivesWholeOrNotAtAll(t *testing.T) {
	for _, failure := range []error{nil, io.ErrShortWrite} {
		f := newFake(t)
		f.writeBody = func(w io.Writer) error {
			_, err := w.Write(make([]byte, 1<<20))
			return errors.Join(err, failure)
		}
		response, err := http.Get(serve(t, f).URL + "/commands/snapshot")
		must(t, err)
		_, err = store.ReadSnapshot(response.Body, func(body io.Reader) error {
			_, err := io.CopyN(io.Discard, body, 1<<20)
			return err
		})
		response.Body.Close()
		if failure == nil && err != nil || failure != nil && !errors.Is(err, io.ErrUnexpectedEOF) || response.Header.Get("last_zxid") != "0x30000002a" {
			t.Errorf("with failure %v: %v, %v", failure, err, response.Header)
		}
	}
}

func TestOneSnapshotIsTakenAtATime(t *testing.T) {
	f := newFake(t)
	h := f.server().Handler()
	const save = "GET /commands/snapshot?streaming=false"
	var during int
	f.writeBody = func(io.Writer) error {
		during = send(h, local, save).Code
		return nil
	}
	send(h, local, "GET /commands/snapshot")
	if after := send(h, local, save).Code; during != http.StatusTooManyRequests || after != http.StatusOK || !slices.Equal(f.orders(), []string{"save"}) {
		t.Errorf("%d during, %d after", during, after)
	}
}
