package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
)

func TestDevServesOnThePortsThatItPrintsAndCleansUp(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	printed, out := io.Pipe()
	root := newRootCommand()
	root.SetOut(out)
	root.SetErr(t.Output())
	root.SetArgs([]string{"dev", "--ports=0,0,0"})
	done := make(chan error)
	go func() { done <- root.ExecuteContext(ctx) }()

	line, _ := bufio.NewReader(printed).ReadString('\n')
	found := regexp.MustCompile(`Connect to (\S+)\. The data is in (\S+)\.`).FindStringSubmatch(line)
	if found == nil {
		t.Fatalf("printed %q", line)
	}
	conn, _, err := zk.Connect(strings.Split(found[1], ","), 30*time.Second, zk.WithLogInfo(false))
	if err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); conn.State() != zk.StateHasSession; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the client got no session")
		}
	}
	if _, err := conn.Create("/a", nil, 0, zk.WorldACL(zk.PermAll)); err != nil {
		t.Error(err)
	}
	conn.Close()

	stop()
	if err := <-done; err != nil {
		t.Error(err)
	}
	if _, err := os.Stat(found[2]); !os.IsNotExist(err) {
		t.Errorf("the temporary directory is still there: %v", err)
	}
}

func TestSaveDeletesNothingOfASeriesThatWasNotNamed(t *testing.T) {
	root := newRootCommand()
	root.SetErr(io.Discard)
	root.SetArgs([]string{"save", t.TempDir(), "--keep=1", "--from="})
	if err := root.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), "--keep needs a --series") {
		t.Errorf("got %v", err)
	}
}

func TestServeNamesWhatIsWrong(t *testing.T) {
	dir := t.TempDir()
	cfg := filepath.Join(dir, "zoo.cfg")
	text := "initLimit=10\nsyncLimit=5\ndataDir=" + dir + "\nserver.1=a:2888:3888\nserver.2=b:2888:3888\n"
	if err := os.WriteFile(cfg, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	for want, args := range map[string][]string{
		"missing.cfg":                {"serve", filepath.Join(dir, "missing.cfg")},
		"myid":                       {"serve", cfg},
		"does not end in an ordinal": {"serve", cfg, "--pod=orders"},
		"server.7":                   {"serve", cfg, "--pod=orders-6"},
	} {
		root := newRootCommand()
		root.SetErr(io.Discard)
		root.SetArgs(args)
		if err := root.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, which lacks %q", args, err, want)
		}
	}
	if _, err := os.Stat(filepath.Join(dir, "myid")); !os.IsNotExist(err) {
		t.Errorf("a refused start left a myid behind: %v", err)
	}
}
