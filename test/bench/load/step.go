// Package load is a ZooKeeper client that is light enough to share a machine with the servers that it measures.
// Requests are encoded once, sent in batches, and their replies checked in place, with no allocation.
package load

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

const (
	statSize        = 68
	multiHeaderSize = 9
	anySize         = -1
	digit           = '\x01' // No path may contain it.
)

// A Step is an encoded request and what its reply must look like.
type Step struct {
	request zkraw.Request
	frame   []byte
	numbers [][]int // For each numbered text, where in frame its digits go, last digit first.

	size    int    // Of the reply's body.
	prefix  []byte // Of the reply's body.
	changes int64  // How many versions it adds to existing nodes.
}

// Any is a request that only has to succeed.
func Any(request zkraw.Request) Step { return sized(request, anySize) }

func sized(request zkraw.Request, size int) Step {
	frame := zkraw.Body{}.Int(int32(8 + len(request.Body))).Int(0).Int(int32(request.Op))
	return Step{request: request, frame: append(frame, request.Body...), size: size}
}

// Get reads a node, which must hold data.
func Get(path string, data []byte, watch bool) Step {
	s := sized(zkraw.Get(zkraw.OpGetData, path, watch), 4+len(data)+statSize)
	s.prefix = zkraw.Body{}.Buffer(data)
	return s
}

// Children lists a node, which must have count children with names of one length.
func Children(path string, count, nameLength int) Step {
	s := sized(zkraw.Get(zkraw.OpGetChildren, path, false), 4+count*(4+nameLength))
	s.prefix = zkraw.Body{}.Int(int32(count))
	return s
}

// Set writes a node.
func Set(path string, data []byte) Step {
	s := sized(zkraw.SetData(path, data, zkraw.AnyVersion), statSize)
	s.changes = 1
	return s
}

// Create makes a node that is not sequential. The path may contain [Digits].
func Create(path string, data []byte, acl []zkraw.ACL, mode zkraw.Mode) Step {
	return sized(zkraw.CreateWith(zkraw.OpCreate, path, data, acl, mode, 0), 4+len(path)).Numbered(path)
}

// Multi joins writes that are not numbered. A failed multi has no error code, but its size gives it away.
func Multi(steps ...Step) Step {
	var requests []zkraw.Request
	size, changes := multiHeaderSize, int64(0)
	for _, s := range steps {
		requests = append(requests, s.request)
		size += multiHeaderSize + s.size
		changes += s.changes
	}
	s := sized(zkraw.Multi(zkraw.OpMulti, requests...), size)
	s.changes = changes
	return s
}

// Digits stands for n decimal digits of a request's number in its [Job]. See [Step.Numbered].
func Digits(n int) string { return strings.Repeat(string(digit), n) }

// Numbered has the [Digits] in text, which is a part of the request, filled in each time that the step is sent.
func (s Step) Numbered(text string) Step {
	start := bytes.Index(s.frame, []byte(text))
	var places []int
	for i := len(text) - 1; i >= 0; i-- {
		if text[i] == digit {
			places = append(places, start+i)
		}
	}
	s.numbers = append(slices.Clip(s.numbers), places)
	return s
}

func (s *Step) appendTo(out []byte, xid int32, number int) []byte {
	out = append(out, s.frame...)
	frame := out[len(out)-len(s.frame):]
	binary.BigEndian.PutUint32(frame[4:], uint32(xid))
	for _, places := range s.numbers {
		n := number
		for _, at := range places {
			frame[at] = '0' + byte(n%10)
			n /= 10
		}
	}
	return out
}

func (s *Step) check(code zkraw.Code, body []byte) error {
	switch {
	case code != zkraw.OK:
		return fmt.Errorf("opcode %d failed with code %d", s.request.Op, code)
	case s.size != anySize && len(body) != s.size:
		return fmt.Errorf("the reply to opcode %d has %d bytes, not %d", s.request.Op, len(body), s.size)
	case !bytes.HasPrefix(body, s.prefix):
		return fmt.Errorf("the reply to opcode %d has the wrong content", s.request.Op)
	}
	return nil
}
