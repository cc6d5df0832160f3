package netio

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"io"
	"net"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-logr/logr"
	"pgregory.net/rapid"
)

// TestMain gives the property tests the same cases in every run. -rapid.seed=0 draws new ones.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func TestReaderGivesBackTheStreamHoweverItIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sizes := rapid.SliceOfN(rapid.OneOf(rapid.IntRange(1, 2000), rapid.IntRange(1, 3*roomyBuffer)), 1, 12).Draw(t, "sizes")
		var stream []byte
		for i, size := range sizes {
			stream = append(stream, bytes.Repeat([]byte{byte(i)}, size)...)
		}
		source := io.Reader(bytes.NewReader(stream))
		if rapid.Bool().Draw(t, "short reads") {
			source = iotest.HalfReader(source)
		}
		r := NewReader(source)
		for i, size := range sizes {
			if err := r.Fill(size); err != nil || bytes.Count(r.Bytes()[:size], []byte{byte(i)}) != size {
				t.Fatalf("message %d is wrong: %v", i, err)
			}
			r.Consume(size)
		}
		if err := r.Fill(1); !errors.Is(err, io.EOF) {
			t.Fatalf("after the end: %v", err)
		}
	})
}

func TestAClaimedLengthTakesNoMemory(t *testing.T) {
	r := NewReader(strings.NewReader("only this"))
	if err := r.Fill(1 << 30); !errors.Is(err, io.EOF) || len(r.buf) != firstBuffer {
		t.Errorf("got %v with a buffer of %d bytes", err, len(r.buf))
	}
}

func TestAPortWaitsForItsNameAndThenMoves(t *testing.T) {
	bound, resolved := make(chan net.Listener), false
	port := NewPort("test", "late.example:1", func(ctx context.Context, _ string) (net.Listener, error) {
		if !resolved {
			resolved = true
			return nil, &net.DNSError{IsNotFound: true}
		}
		l, err := Listen(ctx, "127.0.0.1:0")
		bound <- l
		return l, err
	}, logr.Discard())
	ctx, cancel := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- port.Serve(ctx, func(c net.Conn) { _, _ = io.Copy(c, c) }) }()

	echoes := func(c net.Conn) bool {
		_, writeErr := c.Write([]byte{1})
		_, readErr := c.Read(make([]byte, 1))
		return writeErr == nil && readErr == nil
	}
	first := <-bound
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", first.Addr().String())
	if err != nil || !echoes(conn) {
		t.Fatalf("not served: %v", err)
	}
	defer conn.Close()

	port.Move("elsewhere.example:1")
	<-bound
	if _, err := first.Accept(); !errors.Is(err, net.ErrClosed) || !echoes(conn) {
		t.Errorf("the old listener should close (%v), and its connection stay", err)
	}
	cancel()
	if err := <-served; err != nil || echoes(conn) {
		t.Errorf("the end should close the connection, and be no error: %v", err)
	}
}

func TestAPortInUseIsAnError(t *testing.T) {
	taken, err := Listen(t.Context(), "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	err = NewPort("client", taken.Addr().String(), Listen, logr.Discard()).Serve(t.Context(), nil)
	if err == nil || !strings.Contains(err.Error(), "client port") || !strings.Contains(err.Error(), "in use") {
		t.Errorf("got %v", err)
	}
}
