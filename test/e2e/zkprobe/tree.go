package main

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/go-zookeeper/zk"
)

// printTree prints every node outside /zookeeper, with its data, ACL and stat.
func printTree(c *zk.Conn) error {
	if _, err := c.Sync("/"); err != nil {
		return err
	}
	var mu sync.Mutex
	var walking sync.WaitGroup
	var lines []string
	var errs error
	var visit func(node string)
	visit = func(node string) {
		data, stat, dataErr := c.Get(node)
		acl, _, aclErr := c.GetACL(node)
		children, _, childrenErr := c.Children(node)
		for _, name := range children {
			if child := path.Join(node, name); child != "/zookeeper" {
				walking.Go(func() { visit(child) })
			}
		}
		mu.Lock()
		defer mu.Unlock()
		lines, errs = append(lines, fmt.Sprintf("%s %q %v %+v", node, data, acl, stat)), errors.Join(errs, dataErr, aclErr, childrenErr)
	}
	visit("/")
	walking.Wait()
	slices.Sort(lines)
	fmt.Println(strings.Join(lines, "\n"))
	return errs
}
