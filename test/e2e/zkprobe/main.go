// Command zkprobe is the ZooKeeper client that the demo and the end-to-end tests run inside the cluster.
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/go-zookeeper/zk"
)

const usage = `usage: zkprobe COMMAND
  idle                     wait, so that the other commands can be run in this pod
  create HOST PATH DATA    create a node
  set HOST PATH DATA       change a node
  get HOST PATH            print a node's data
  tree HOST                print every node
  watch HOST PATH          wait, in one session, for a node's data to change
  srvr HOST                print a member's answer to srvr
  admin METHOD URL         print the status and body of an answer, showing the certificate in the input, if any
  tls-get HOST PATH        like get, over TLS; the input holds a certificate and its key, if any, and then the CAs
  sasl HOST USER PASSWORD  print the error code of a login over TLS, with the same input
  load HOST                keep sessions writing; answer each line of input with a report, or pause on "hold"
  write FILE TEXT          replace a file
  damage PATTERN...        overwrite a few bytes of each matching file`

const timeout = 10 * time.Second

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal(usage)
	}
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func run(command string, args []string) error {
	switch n := len(args); {
	case command == "idle" && n == 0:
		stop := make(chan os.Signal, 1)
		signal.Notify(stop, syscall.SIGTERM)
		<-stop
		return nil
	case command == "create" && n == 3:
		return withSession(args[0], net.DialTimeout, func(c *zk.Conn) error {
			_, err := c.Create(args[1], []byte(args[2]), 0, zk.WorldACL(zk.PermAll))
			return err
		})
	case command == "get" && n == 2:
		return get(args[0], net.DialTimeout, args[1])
	case command == "tls-get" && n == 2:
		return getOverTLS(args[0], args[1])
	case command == "sasl" && n == 3:
		return logIn(args[0], args[1], args[2])
	case command == "tree" && n == 1:
		return withSession(args[0], net.DialTimeout, printTree)
	case command == "watch" && n == 2:
		return withSession(args[0], net.DialTimeout, func(c *zk.Conn) error {
			_, _, events, err := c.GetW(args[1])
			if err == nil {
				fmt.Println((<-events).Type)
			}
			return err
		})
	case command == "set" && n == 3:
		return withSession(args[0], net.DialTimeout, func(c *zk.Conn) error {
			_, err := c.Set(args[1], []byte(args[2]), -1)
			return err
		})
	case command == "srvr" && n == 1:
		return srvr(args[0])
	case command == "admin" && n == 2:
		return callAdmin(args[0], args[1])
	case command == "load" && n == 1:
		return load(args[0])
	case command == "write" && n == 2:
		return os.WriteFile(args[0], []byte(args[1]), 0o644)
	case command == "damage" && n > 0:
		return damage(args)
	}
	return errors.New(usage)
}

// connect returns once there is a session. onEvent hears of what happens to it.
func connect(host string, dial zk.Dialer, onEvent zk.EventCallback) (*zk.Conn, error) {
	c, _, err := zk.Connect([]string{host}, timeout, zk.WithDialer(dial), zk.WithLogger(log.New(io.Discard, "", 0)), zk.WithEventCallback(onEvent))
	if err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(timeout); c.State() != zk.StateHasSession; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.Close()
			return nil, fmt.Errorf("no session with %s in %v", host, timeout)
		}
	}
	return c, nil
}

func withSession(host string, dial zk.Dialer, use func(*zk.Conn) error) error {
	c, err := connect(host, dial, nil)
	if err != nil {
		return err
	}
	defer c.Close()
	return use(c)
}

func get(host string, dial zk.Dialer, path string) error {
	return withSession(host, dial, func(c *zk.Conn) error {
		if _, err := c.Sync(path); err != nil {
			return err
		}
		data, _, err := c.Get(path)
		fmt.Println(string(data))
		return err
	})
}

func srvr(host string) error {
	c, err := net.DialTimeout("tcp", net.JoinHostPort(host, "2181"), timeout)
	if err != nil {
		return err
	}
	defer c.Close()
	if _, err := io.WriteString(c, "srvr"); err != nil {
		return err
	}
	_, err = io.Copy(os.Stdout, c)
	return err
}

// damage spoils the files that match the patterns, near their start, where a preallocated log has records too.
func damage(patterns []string) error {
	for _, pattern := range patterns {
		files, _ := filepath.Glob(pattern)
		if len(files) == 0 {
			return fmt.Errorf("no file matches %s", pattern)
		}
		for _, file := range files {
			f, err := os.OpenFile(file, os.O_WRONLY, 0)
			if err != nil {
				return err
			}
			_, err = f.WriteAt([]byte("damaged"), 40)
			if err := errors.Join(err, f.Close()); err != nil {
				return err
			}
		}
	}
	return nil
}
