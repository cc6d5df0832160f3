package load

import (
	"bytes"
	"errors"
	"io"
	"math"
	"net"
	"slices"
	"testing"
	"testing/iotest"
	"time"

	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

// canned is a socket whose server has already said everything.
type canned struct {
	net.Conn
	replies io.Reader
	writes  [][]byte
}

func (c *canned) Read(p []byte) (int, error)  { return c.replies.Read(p) }
func (c *canned) SetDeadline(time.Time) error { return nil }
func (c *canned) Write(p []byte) (int, error) {
	c.writes = append(c.writes, slices.Clone(p))
	return len(p), nil
}

func hearing(frames ...[]byte) (*Conn, *canned) {
	socket := &canned{replies: bytes.NewReader(slices.Concat(frames...))}
	return &Conn{socket: socket, buffer: make([]byte, firstBuffer)}, socket
}

func reply(xid int32, zxid int64, code zkraw.Code, body ...[]byte) []byte {
	return zkraw.Body{}.Buffer(append(zkraw.Body{}.Int(xid).Long(zxid).Int(int32(code)), slices.Concat(body...)...))
}

var stat = make([]byte, statSize)

func TestWrongRepliesAreCaught(t *testing.T) {
	get, set := Get("/a", []byte("abc"), false), Set("/a", nil)
	failedMulti := zkraw.Body{}.Int(-1).Bool(false).Int(-101).Int(-101).Int(-1).Bool(true).Int(-1)
	for name, c := range map[string]struct {
		step  Step
		reply []byte
	}{
		"out of order":       {set, reply(3, 8, zkraw.OK, stat)},
		"an error code":      {get, reply(2, 8, zkraw.NoNode)},
		"other data":         {get, reply(2, 8, zkraw.OK, zkraw.Body{}.Text("abd"), stat)},
		"no stat":            {get, reply(2, 8, zkraw.OK, zkraw.Body{}.Text("abc"))},
		"a zxid used before": {set, reply(2, 7, zkraw.OK, stat)},
		"a failed multi":     {Multi(set), reply(2, 8, zkraw.OK, failedMulti)},
		"no header":          {set, zkraw.Body{}.Text("hi")},
		"another protocol":   {set, []byte("HTTP/1.1 400")},
	} {
		conn, _ := hearing(reply(1, 7, zkraw.OK, stat), c.reply)
		if err := conn.Do(set); err != nil {
			t.Fatal(err)
		}
		if err := conn.Do(c.step); !errors.Is(err, ErrWrongReply) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestRepliesMayComeInPiecesWithEventsBetween(t *testing.T) {
	data := bytes.Repeat([]byte("large"), 1000)
	event := reply(eventXid, 1, zkraw.OK)
	conn, socket := hearing(event, reply(1, 1, zkraw.OK, zkraw.Body{}.Buffer(data), stat), event)
	socket.replies = iotest.HalfReader(socket.replies)
	if err := conn.Do(Get("/a", data, true)); err != nil {
		t.Fatal(err)
	}
	if err := conn.AwaitEvents(2); err != nil {
		t.Fatal(err)
	}
	if err := conn.AwaitEvents(1); !errors.Is(err, io.EOF) {
		t.Errorf("a third event: got %v", err)
	}
}

func TestAJobIsNumberedAndBatchedToItsDepth(t *testing.T) {
	var replies, want [][]byte
	for i, path := range []string{"/0/98", "/0/99", "/1/00", "/1/01"} {
		replies = append(replies, reply(int32(i+1), 1, zkraw.OK, zkraw.Body{}.Text(path)))
		request := append(zkraw.Body{}.Int(int32(i+1)).Int(int32(zkraw.OpCreate)), zkraw.Create(path, nil, zkraw.Persistent).Body...)
		want = append(want, zkraw.Body{}.Buffer(request))
	}
	conn, socket := hearing(replies...)
	step := Create("/"+Digits(1)+"/"+Digits(2), nil, zkraw.Open, zkraw.Persistent)
	var tally Tally
	if err := conn.Run(t.Context(), Job{Steps: []Step{step}, Depth: 3, First: 98, Count: 4}, &tally); err != nil {
		t.Fatal(err)
	}
	if want = [][]byte{slices.Concat(want[:3]...), want[3]}; !slices.EqualFunc(socket.writes, want, bytes.Equal) {
		t.Errorf("wrote %q, want %q", socket.writes, want)
	}
	if n := tally.Latency.Count(); n != 4 {
		t.Errorf("counted %d operations", n)
	}
}

func TestQuantilesAreWithinOnePercent(t *testing.T) {
	for _, unit := range []time.Duration{time.Nanosecond, time.Microsecond, 7 * time.Millisecond} {
		var odd, even Histogram
		for d := unit; d < 1000*unit; d += 2 * unit {
			odd.Record(d)
			even.Record(d + unit)
		}
		odd.Add(&even)
		for _, q := range []float64{0.001, 0.5, 0.99, 1} {
			if got, want := odd.Quantile(q), q*1000*float64(unit); math.Abs(float64(got)-want) > want/100 {
				t.Errorf("quantile %v is %v, want %v", q, got, time.Duration(want))
			}
		}
	}
}
