package netio

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"testing"
	"time"
)

func quickPair(t *testing.T) (near, far net.Conn) {
	t.Helper()
	listener, err := Listen(t.Context(), "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	near, dialErr := net.Dial("tcp", listener.Addr().String())
	far, acceptErr := listener.Accept()
	if err := errors.Join(dialErr, acceptErr); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { near.Close(); far.Close() })
	return Quicken(near), Quicken(far)
}

func TestOfferNeverWaitsAndLosesNothing(t *testing.T) {
	near, far := quickPair(t)
	var sent, rest []byte
	for random := rand.NewChaCha8([32]byte{}); len(rest) == 0; {
		p := make([]byte, SmallWrite-7)
		_, _ = random.Read(p)
		sent, rest = append(sent, p...), Offer(near, p)
	}
	if len(rest) == len(sent) {
		t.Error("an empty socket took nothing")
	}
	go func() {
		_, _ = near.Write(rest) // A failure shows as missing bytes.
		near.Close()
	}()
	if got, err := io.ReadAll(far); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("read %d of %d bytes, or the wrong ones: %v", len(got), len(sent), err)
	}
}

func TestQuickenedSocketKeepsItsDeadlines(t *testing.T) {
	near, _ := quickPair(t)
	if err := near.SetDeadline(time.Now().Add(20 * time.Millisecond)); err != nil {
		t.Fatal(err)
	}
	_, writeErr := near.Write(make([]byte, 64<<20))
	_, readErr := near.Read(make([]byte, 1))
	if !errors.Is(writeErr, os.ErrDeadlineExceeded) || !errors.Is(readErr, os.ErrDeadlineExceeded) {
		t.Errorf("write: %v; read: %v", writeErr, readErr)
	}
}
