package auth

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/go-logr/logr"

	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

// reloading is a value made from files. While they are missing or broken, as they may be half-way through
// being replaced, it stays as it was.
type reloading[T any] struct {
	name  string
	paths []string
	parse func(contents [][]byte) (T, error)
	log   logr.Logger

	mu        sync.Mutex
	contents  [][]byte
	value     T
	complaint string
}

// load gives parse the content of each path, or nil for a path that is empty. key is the setting that names the first.
func load[T any](key string, log logr.Logger, parse func(contents [][]byte) (T, error), paths ...string) (*reloading[T], error) {
	r := &reloading[T]{name: key + "=" + paths[0], paths: paths, parse: parse, log: log}
	if _, err := r.refresh(); err != nil {
		return nil, fmt.Errorf("%s: %w", r.name, err)
	}
	return r, nil
}

func (r *reloading[T]) current() T {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch changed, err := r.refresh(); {
	case err != nil && err.Error() != r.complaint:
		r.complaint = err.Error()
		r.log.Error(err, "Cannot reload a file, and will go on with what it held before", "file", r.name)
	case changed:
		r.complaint = ""
		r.log.Info("Reloaded a file", "file", r.name)
	}
	return r.value
}

// refresh compares contents, since a time stamp can miss a quick change.
func (r *reloading[T]) refresh() (changed bool, err error) {
	contents := make([][]byte, len(r.paths))
	for i, path := range r.paths {
		if path != "" {
			if contents[i], err = os.ReadFile(path); err != nil {
				return false, err
			}
		}
	}
	if slices.EqualFunc(contents, r.contents, bytes.Equal) {
		return false, nil
	}
	r.contents = contents
	value, err := r.parse(contents)
	if err == nil {
		r.value = value
	}
	return err == nil, err
}

// passwordIn returns the text of a file that holds one password, without what an editor or echo adds.
func passwordIn(content []byte) (string, error) {
	text, err := zoocfg.DecodeText(content)
	return strings.TrimRight(text, "\n"), err
}

func parseToken(contents [][]byte) (string, error) {
	token, err := passwordIn(contents[0])
	if token = strings.TrimSpace(token); err == nil && token == "" {
		err = errors.New("the file is empty")
	}
	return token, err
}
