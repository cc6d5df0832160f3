// Election is ZooKeeper's leader-election recipe. Start `zkpeer dev`, run this in a few terminals, and kill them in turn:
//
//	go run ./examples/election
//
// Each candidate creates an ephemeral sequential node. The lowest leads, and each of the others
// watches only the one before it, so a departure wakes one candidate instead of all.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-zookeeper/zk"
)

func main() {
	servers := flag.String("servers", "127.0.0.1:2181,127.0.0.1:2182,127.0.0.1:2183", "the ensemble's client addresses")
	root := flag.String("root", "/election", "the node under which candidates queue")
	timeout := flag.Duration("timeout", 10*time.Second, "how long a dead leader keeps its place")
	flag.Parse()

	if err := run(strings.Split(*servers, ","), *root, *timeout); err != nil {
		log.Fatal(err)
	}
}

// A candidate is one place in the queue.
type candidate struct {
	conn *zk.Conn
	root string
	// prefix starts our node's name. It lets us find the node again if the reply to its creation is lost.
	prefix string
	// disconnected tells a leader to stop: once its session may have expired, it can no longer be sure that it leads.
	disconnected chan struct{}
}

func run(servers []string, root string, timeout time.Duration) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	c := &candidate{root: root, prefix: rand.Text() + "-", disconnected: make(chan struct{}, 1)}
	if c.conn, _, err = zk.Connect(servers, timeout, zk.WithLogInfo(false), zk.WithEventCallback(c.observe)); err != nil {
		return err
	}
	defer c.conn.Close() // Ends the session, so the next candidate need not wait for it to expire.
	for ctx.Err() == nil {
		switch err := c.campaign(ctx); {
		case errors.Is(err, zk.ErrNoAuth), errors.Is(err, zk.ErrInvalidPath), errors.Is(err, zk.ErrNoNode):
			return fmt.Errorf("%s: %w", root, err)
		case err != nil:
			log.Printf("trying again: %v", err)
			time.Sleep(100 * time.Millisecond)
		}
	}
	return nil
}

func (c *candidate) observe(event zk.Event) {
	if event.State == zk.StateDisconnected {
		select {
		case c.disconnected <- struct{}{}:
		default:
		}
	}
}

// campaign takes one step: it joins the queue, or waits for the candidate ahead, or leads for as long as it can.
func (c *candidate) campaign(ctx context.Context) error {
	select {
	case <-c.disconnected: // Old news: what follows succeeds only on a live connection.
	default:
	}
	// Creating is a write, so the read after it is up to date even on a member that we have just moved to.
	if _, err := c.conn.Create(c.root, nil, zk.FlagPersistent, zk.WorldACL(zk.PermAll)); err != nil && !errors.Is(err, zk.ErrNodeExists) {
		return err
	}
	queue, _, err := c.conn.Children(c.root)
	if err != nil {
		return err
	}
	slices.SortFunc(queue, func(a, b string) int { return strings.Compare(sequence(a), sequence(b)) })
	place := slices.IndexFunc(queue, func(name string) bool { return strings.HasPrefix(name, c.prefix) })
	if place < 0 {
		_, err := c.conn.Create(c.root+"/"+c.prefix, nil, zk.FlagEphemeralSequential, zk.WorldACL(zk.PermAll))
		return err
	}

	// The leader watches its own node, and everyone else the node ahead.
	watched := queue[max(place-1, 0)]
	exists, _, changed, err := c.conn.ExistsW(c.root + "/" + watched)
	if err != nil || !exists {
		return err
	}
	if place == 0 {
		report("leading")
		defer report("stepped down")
	} else {
		report("waiting behind " + sequence(watched))
	}
	select {
	case <-changed:
	case <-c.disconnected:
	case <-ctx.Done():
	}
	return nil
}

func sequence(name string) string { return name[strings.LastIndex(name, "-")+1:] }

func report(state string) { fmt.Println(time.Now().Format("2006-01-02T15:04:05.000000Z07:00"), state) }
