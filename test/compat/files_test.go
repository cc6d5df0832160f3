//go:build compat

package compat

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/zkensemble/zkensemble/peer/inspect"
	"github.com/zkensemble/zkensemble/test/internal/cluster"
	"github.com/zkensemble/zkensemble/test/internal/zkraw"
)

// Apache's snapshots are fuzzy here, since it takes them amid pipelined writes, and its logs are padded.
func TestEachKindOpensTheOthersFiles(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		theirs      cluster.Kind
		compression string
		separate    bool
	}{
		{cluster.Apache39, "", false},
		{cluster.Apache39, "gz", true},
		{cluster.Apache39, "snappy", false},
		{cluster.Apache38, "", true},
	} {
		t.Run(fmt.Sprint(tt.theirs, tt.compression), func(t *testing.T) {
			t.Parallel()
			c := cluster.StartT(t, cluster.Options{
				Kinds:          []cluster.Kind{tt.theirs},
				Settings:       usual(cluster.Settings{"snapCount": "400", "snapshot.compression.method": tt.compression}),
				SeparateLogDir: tt.separate,
			})
			m := c.Members[0]
			write(t, m, 3000)
			owner := connect(t, m)
			owner.ok(zkraw.Create("/owned", nil, zkraw.Ephemeral))

			for i, next := range []cluster.Kind{ours, tt.theirs} {
				before := snapshots(m, tt.compression)
				eventually(t, func() error {
					churn(t, m, uint64(i), 3000)
					if slices.Equal(before, snapshots(m, tt.compression)) {
						return fmt.Errorf("%v has written no snapshot since %v", m, before)
					}
					return nil
				})
				tree, sum := dump(t, m), digest(t, m)
				m.Kill()
				found, err := inspect.Run(inspect.Options{Path: m.DataDir(), LogDir: m.DataLogDir()})
				if err != nil || found.Tree == nil || found.Tree.Digest != sum {
					t.Errorf("%v had the digest %s, but inspection gives %+v in %+v, %v", m, sum, found.Tree, found, err)
				}
				check(t, m.StartAs(next))
				c.Leader(t)
				wantTree(t, c, tree)
				if got := digest(t, m); got != sum {
					t.Errorf("the digest is %s on %v, and was %s", got, m, sum)
				}
				owner = resume(t, m, owner.Session)
			}
			if count := digestMismatches(t, m); count != "0" {
				t.Errorf("Apache found %s digest mismatches in our files", count)
			}
			owner.end()
			connect(t, m).want(zkraw.NoNode, zkraw.Get(zkraw.OpExists, "/owned", false))
		})
	}
}

func snapshots(m *cluster.Member, suffix string) []string {
	files, _ := filepath.Glob(filepath.Join(m.DataDir(), "version-2", "snapshot.*"+suffix)) // The pattern is valid.
	return files
}
