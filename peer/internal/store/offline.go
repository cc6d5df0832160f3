package store

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/zkensemble/zkensemble/peer/internal/vfs"
	"github.com/zkensemble/zkensemble/peer/internal/wire"
)

// This file is for work on the directories of a member that is not running.

// Stamps returns what dataDir, and then dataLogDir, say of whose they are. One that says nothing is left out.
func Stamps(fsys vfs.FS, o Options) ([]Stamp, error) {
	var stamps []Stamp
	for _, root := range slices.Compact([]string{o.DataDir, cmp.Or(o.LogDir, o.DataDir)}) {
		if stamp, err := readStamp(fsys, root); err == nil {
			stamps = append(stamps, stamp)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return stamps, nil
}

// AsOwner returns options that open the directories whoever's they are, and leave their stamps alone.
func AsOwner(fsys vfs.FS, o Options) (Options, error) {
	stamps, err := Stamps(fsys, o)
	if o.EnsembleID, o.Standalone = "", true; len(stamps) > 0 {
		o.ID = stamps[0].Member
	}
	return o, err
}

// Restamp gives the directories to the ensemble and member of the options. The stamp of dataDir changes last.
func Restamp(fsys vfs.FS, o Options) error {
	l, err := claim(fsys, o)
	if err != nil {
		return err
	}
	roots := slices.Clone(l.roots)
	slices.Reverse(roots)
	return errors.Join(l.stamp(roots, o), l.release())
}

// Read gives l the history that [Open] would, whoever's it is, and changes no file.
func Read(fsys vfs.FS, o Options, l Loader) (Recovered, error) {
	o, err := AsOwner(fsys, o)
	if err != nil {
		return Recovered{}, err
	}
	o.MaxTxn = cmp.Or(o.MaxTxn, defaultMaxTxn)
	dirs, err := claim(fsys, o)
	if err != nil {
		return Recovered{}, err
	}
	r := recovery{Store: &Store{layout: dirs, options: o, last: wire.NoZxid}, loader: l}
	err = errors.Join(steps(r.inspect, r.load), dirs.release())
	found := r.result()
	if !r.current.exists && !r.empty {
		found.CurrentEpoch = r.last.Epoch()
	}
	return found, err
}

// CheckSeal reads an uncompressed snapshot file to its end, in little memory, and fails unless it is whole.
func CheckSeal(r io.Reader) error {
	in := watchedReader{Reader: r}
	if endsInSeal(&in) {
		return nil
	}
	return cmp.Or(in.err, errors.New("the snapshot's checksum is wrong or missing"))
}
