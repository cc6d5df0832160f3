package admin_test

import (
	"io"
	"net"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/google/go-cmp/cmp"

	"github.com/zkensemble/zkensemble/peer/internal/admin"
)

// listen serves four-letter words on a port of its own.
func listen(t *testing.T, f *fake) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	server := f.server()
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			first := make([]byte, 4)
			if _, err := io.ReadFull(conn, first); err == nil && admin.IsFourLetterWord(first) {
				_, _ = conn.Write(server.FourLetterWord(string(first), conn))
			}
			conn.Close()
		}
	})
	t.Cleanup(func() {
		listener.Close()
		serving.Wait()
	})
	return listener.Addr().String()
}

func ask(t *testing.T, addr, word string) string {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	must(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, word)
	must(t, err)
	answer, err := io.ReadAll(conn)
	must(t, err)
	return string(answer)
}

func wantAnswers(t *testing.T, addr string, want map[string]string) {
	t.Helper()
	for word, text := range want {
		if diff := cmp.Diff(text, ask(t, addr, word)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", word, diff)
		}
	}
}

func TestALeaderAnswersInApachesWords(t *testing.T) {
	f := newFake(t)
	const version = "Zookeeper version: " + admin.Version + "\n"
	const counts = "Latency min/avg/max: 1/2.5/9\nReceived: 16000000000000\nSent: 20\nConnections: 2\nOutstanding: 1\n" +
		"Zxid: 0x30000002a\nMode: leader\nNode count: 7\nProposal sizes last/min/max: -1/-1/-1\n"
	dir := f.config.DataDir + "/version-2"
	wantAnswers(t, listen(t, f), map[string]string{
		"ruok": "imok",
		"isro": "rw",
		"gtmk": "306",
		"srvr": version + counts,
		"stat": version + "Clients:\n /10.0.0.7:5000[1](queued=0,recved=5,sent=4)\n\n" + counts,
		"dirs": "datadir_size: 457\nlogdir_size: 457\n",
		"hash": "300000080: -5\n",
		"wchs": "2 connections watching 2 paths\nTotal watches:3\n",
		"wchc": "0xfffffffffffffffe\n\t/a\n0xab\n\t/a\n\t/b\n\n",
		"wchp": "/a\n\t0xfffffffffffffffe\n\t0xab\n/b\n\t0xab\n\n",
		"srst": "Server stats reset.\n",
		"crst": "Connection stats reset.\n",
		"dump": "SessionTracker dump:\nGlobal Sessions(2):\n0x1\t4000ms\n0xab\t6000ms\n" +
			"ephemeral nodes dump:\nSessions with Ephemerals (1):\n0xab:\n\t/lock\n" +
			"Connections dump:\nConnections Sets (1)/(1):\n\tip: /10.0.0.7:5000 sessionId: 0xab\n",
		"conf": "clientPort=2181\nsecureClientPort=-1\ndataDir=" + dir + "\ndataDirSize=457\ndataLogDir=" + dir + "\ndataLogSize=457\n" +
			"tickTime=3000\nmaxClientCnxns=60\nminSessionTimeout=6000\nmaxSessionTimeout=60000\nclientPortListenBacklog=-1\nserverId=2\n" +
			"initLimit=10\nsyncLimit=5\nelectionAlg=3\nelectionPort=3889\nquorumPort=2889\npeerType=0\nmembership: \n" + membership,
	})
	if got := slices.Sorted(slices.Values(f.orders())); !slices.Equal(got, []string{"reset", "reset connections"}) {
		t.Errorf("told %q", got)
	}
}

func TestMonitorsCanParseEveryLine(t *testing.T) {
	addr := listen(t, newFake(t))
	mntr := ask(t, addr, "mntr")
	for line := range strings.Lines(mntr) {
		if !regexp.MustCompile(`^zk_\w+\t\S[^\t]*\n$`).MatchString(line) {
			t.Errorf("mntr has %q", line)
		}
	}
	for _, want := range []string{
		"version\t3.9.4-", "server_state\tleader\n", "peer_state\tleading - broadcast\n", "packets_received\t16000000000000\n",
		"quorum_size\t3\n", "learners\t3\n", "synced_followers\t1\n", "synced_observers\t1\n",
	} {
		if !strings.Contains(mntr, "zk_"+want) {
			t.Errorf("mntr lacks %q", want)
		}
	}
	if envi := ask(t, addr, "envi"); !strings.HasPrefix(envi, "Environment:\nzookeeper.version=3.9.4-") {
		t.Errorf("envi: %q", envi)
	}
}

func TestGoZooKeeperReadsTheConnections(t *testing.T) {
	servers, ok := zk.FLWCons([]string{listen(t, newFake(t))}, time.Minute)
	if !ok || len(servers[0].Clients) != 1 {
		t.Fatalf("parsed %+v", servers[0])
	}
	if c := servers[0].Clients[0]; c.SessionID != 0xab || c.LastOperation != "GETD" || c.Lcxid != 17 || c.Timeout != 6000 {
		t.Errorf("parsed %+v", c)
	}
}

func TestWithoutALeaderOnlyLivenessIsAnswered(t *testing.T) {
	f := newFake(t)
	f.loseLeader()
	addr := listen(t, f)
	const notServing = "This ZooKeeper instance is not currently serving requests\n"
	wantAnswers(t, addr, map[string]string{"ruok": "imok", "isro": "null", "srvr": notServing, "mntr": notServing, "srst": notServing})

	f.change(func() { f.stats.ReadOnly = true })
	wantAnswers(t, addr, map[string]string{"isro": "ro"})
	if srvr := ask(t, addr, "srvr"); !strings.Contains(srvr, "\nREAD-ONLY mode") || !strings.Contains(srvr, "Mode: read-only\n") {
		t.Errorf("srvr: %q", srvr)
	}
}

func TestAStandaloneServerHasNoMembership(t *testing.T) {
	f := newFake(t)
	f.config.Members, f.status.Membership, f.stats = nil, "", admin.Stats{}
	addr := listen(t, f)
	if srvr := ask(t, addr, "srvr"); !strings.Contains(srvr, ": 0/0.0/0\n") || !strings.HasSuffix(srvr, "Mode: standalone\nNode count: 0\n") {
		t.Errorf("srvr: %q", srvr)
	}
	if conf := ask(t, addr, "conf"); !strings.HasSuffix(conf, "serverId=2\n") {
		t.Errorf("conf: %q", conf)
	}
}

func TestWordsOffTheWhitelistDoNothing(t *testing.T) {
	f := newFake(t)
	f.config.FourLetterWords = []string{"stmk", "gtmk"}
	addr := listen(t, f)
	wantAnswers(t, addr, map[string]string{
		"srst":                                 "srst is not executed because it is not in the whitelist.\n",
		"stmk\x00\x00\x00\x00\x00\x00\x01\x00": "256",
	})
	wantAnswers(t, addr, map[string]string{"gtmk": "256"})
	if told := f.orders(); len(told) > 0 || !strings.Contains(ask(t, addr, "srvr"), "Mode: leader") {
		t.Errorf("told %q, or srvr was refused", told)
	}
}
