package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/zkensemble/zkensemble/peer/adminapi"
)

var (
	seriesName = regexp.MustCompile(`^[A-Za-z0-9][-A-Za-z0-9_.]*$`)
	// fileName also matches a file that a directory was being given, which has a dot in front and digits behind.
	fileName = regexp.MustCompile(`^(\.?)(.+)-(\d{8}T\d{6}Z)\.snapshot\.[0-9a-f]+\.gz(\d*)$`)
)

func nameOf(series string, at time.Time, zxid adminapi.Zxid) string {
	return fmt.Sprintf("%s-%s.snapshot.%x.gz", series, at.UTC().Format("20060102T150405Z"), int64(zxid))
}

type file struct {
	name, series, time string
	partial            bool
}

// list returns the backups in a place, newest first.
func list(ctx context.Context, place Place) ([]file, error) {
	names, err := place.List(ctx)
	var files []file
	for _, name := range names {
		if m := fileName.FindStringSubmatch(name); m != nil && (m[1] == "") == (m[4] == "") {
			files = append(files, file{name, m[2], m[3], m[1] != ""})
		}
	}
	slices.SortFunc(files, func(a, b file) int { return cmp.Or(cmp.Compare(b.time, a.time), cmp.Compare(b.name, a.name)) })
	return files, err
}

// prune keeps saved, which is known to be good whatever the clock said, and the newest others of its series.
func prune(ctx context.Context, place Place, series, saved string, keep int) error {
	files, err := list(ctx, place)
	if err != nil {
		return err
	}
	kept := 1
	for _, f := range files {
		switch {
		case f.series != series || f.name == saved:
		case !f.partial && kept < keep:
			kept++
		default:
			err = errors.Join(err, place.Delete(ctx, f.name))
		}
	}
	return err
}
