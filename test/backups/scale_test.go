// Package backups_test measures zkpeer save and zkpeer restore, for docs/backup.md. It needs GNU time.
package backups_test

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/zkensemble/zkensemble/test/internal/cluster"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

const parent = "/parts"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// grow creates children of one parent, each with 100 random hexadecimal digits.
func grow(b *testing.B, addr string, n int) {
	const batch = 1000
	conn := must(zkraw.Dial(addr, zkraw.Session{}))
	defer conn.Close()
	must(conn.Do(zkraw.Create(parent, nil, zkraw.Persistent)))
	random, value, creates := rand.NewChaCha8([32]byte{}), make([]byte, 50), make([]zkraw.Request, batch)
	for range n / batch {
		for i := range creates {
			must(random.Read(value))
			creates[i] = zkraw.Create(parent+"/node-", hex.AppendEncode(nil, value), zkraw.Sequential)
		}
		must(conn.Do(zkraw.Multi(zkraw.OpMulti, creates...)))
	}
	if made := must(conn.Do(zkraw.Path(zkraw.OpGetAllChildrenNumber, parent))).Number; int(made) != n {
		b.Fatalf("made %d nodes, not %d", made, n)
	}
}

// measure runs zkpeer under GNU time, since a child of this process would inherit its peak of memory.
func measure(b *testing.B, name string, args ...string) {
	figures := filepath.Join(b.TempDir(), "figures")
	timed := append([]string{"-f", "%e %M", "-o", figures}, must(cluster.ZKPeer.Command(args...)).Args...)
	if out, err := exec.CommandContext(b.Context(), "time", timed...).CombinedOutput(); err != nil {
		b.Fatalf("%s: %v\n%s", name, err, out)
	}
	var seconds, kibibytes float64
	must(fmt.Sscan(string(must(os.ReadFile(figures))), &seconds, &kibibytes))
	b.ReportMetric(seconds, name+"-s")
	b.ReportMetric(kibibytes/1024, name+"-MiB")
}

func BenchmarkSaveAndRestore(b *testing.B) {
	for _, nodes := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			c, vault := cluster.StartT(b, cluster.Options{Kinds: cluster.Of(3, cluster.ZKPeer)}), b.TempDir()
			leader := c.Leader(b)
			grow(b, leader.Addr(), nodes)
			follower := c.Others(leader)[0]
			measure(b, "save", "save", vault, "--from", follower.AdminURL())
			for _, m := range c.Members {
				m.Kill()
			}
			file := must(os.ReadDir(vault))[0]
			b.ReportMetric(float64(must(file.Info()).Size())/(1<<20), "file-MiB")
			measure(b, "restore", "restore", filepath.Join(vault, file.Name()), b.TempDir())
			measure(b, "from-dir", "restore", follower.DataDir(), b.TempDir())
			b.ReportMetric(0, "ns/op")
		})
	}
}
