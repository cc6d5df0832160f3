package vfs_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/zkensemble/zkensemble/peer/internal/vfs"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestBothFileSystemsBehaveAlike(t *testing.T) {
	for name, disk := range map[string]vfs.FS{"os": vfs.OS{}, "mem": vfs.NewMem()} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			at := func(path string) string { return filepath.Join(root, path) }
			must(t, disk.MkdirAll(at("a/b")), vfs.WriteFile(disk, at("a/x"), []byte("hello")), vfs.WriteFile(disk, at("a/y"), nil))
			f, err := disk.Edit(at("a/x"))
			must(t, err)
			must(t, f.Truncate(2), f.Truncate(6), vfs.WriteAndClose(f, []byte("!"), 4))
			must(t, disk.Rename(at("a/x"), at("a/y")), disk.Rename(at("a"), at("c")), disk.SyncDir(at("c")))

			if got, err := vfs.ReadFile(disk, at("c/y"), 100); string(got) != "he\x00\x00!\x00" {
				t.Errorf("read %q, %v", got, err)
			}
			if got, err := disk.List(at("c")); !slices.Equal(got, []vfs.Entry{{Name: "b", IsDir: true}, {Name: "y"}}) {
				t.Errorf("listed %v, %v", got, err)
			}
			if err := disk.Remove(at("c/x")); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("removed what is not there: %v", err)
			}
			lock, err := disk.Lock(at("c"))
			must(t, err)
			if _, err := disk.Lock(at("c")); !errors.Is(err, vfs.ErrLocked) {
				t.Errorf("a second lock: %v", err)
			}
			must(t, lock.Close())
			lock, err = disk.Lock(at("c"))
			must(t, err)
			must(t, lock.Close())
		})
	}
}

// afterCrash overwrites both sectors of a synced file and renames it, syncing neither, and describes what survives.
func afterCrash(t *testing.T, seed uint64) string {
	disk := vfs.NewMem()
	must(t, disk.MkdirAll("/d"), vfs.WriteFile(disk, "/d/old", bytes.Repeat([]byte("a"), 2*vfs.SectorSize)), disk.SyncDir("/d"))
	f, err := disk.Edit("/d/old")
	must(t, err)
	_, err = f.WriteAt(bytes.Repeat([]byte("b"), 2*vfs.SectorSize), 0)
	must(t, err, disk.Rename("/d/old", "/d/new"))
	disk.Crash(rand.New(rand.NewPCG(seed, 0)))
	if err := f.Sync(); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("a file outlived its process: %v", err)
	}
	data, err := vfs.ReadFile(disk, disk.Files()[0], 1<<20)
	must(t, err)
	return fmt.Sprintf("%s %s", disk.Files(), slices.Compact(data))
}

func TestACrashLosesAnyUnsyncedPartAsItsSeedDecides(t *testing.T) {
	seen := map[string]bool{}
	for seed := range uint64(200) {
		outcome := afterCrash(t, seed)
		if seen[outcome] = true; outcome != afterCrash(t, seed) {
			t.Errorf("seed %d has two outcomes", seed)
		}
	}
	want := []string{"[/d/new] a", "[/d/new] ab", "[/d/new] b", "[/d/new] ba", "[/d/old] a", "[/d/old] ab", "[/d/old] b", "[/d/old] ba"}
	if got := slices.Sorted(maps.Keys(seen)); !slices.Equal(got, want) {
		t.Errorf("outcomes: %q", got)
	}
}

func TestAChangeThatTheHookFailsHasNoEffect(t *testing.T) {
	disk := vfs.NewMem()
	must(t, disk.MkdirAll("/d"), vfs.WriteFile(disk, "/d/x", []byte("kept")))
	disk.SetHook(func(vfs.Op, string) error { return errors.ErrUnsupported })
	f, err := disk.Edit("/d/x")
	must(t, err)
	for i, err := range []error{
		f.Truncate(0), f.Sync(), vfs.WriteAndClose(f, []byte("lost"), 0), vfs.WriteFile(disk, "/d/x", nil),
		disk.Rename("/d/x", "/d/y"), disk.Remove("/d/x"), disk.SyncDir("/d"), disk.MkdirAll("/e"),
	} {
		if !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("change %d: %v", i, err)
		}
	}
	if got, err := vfs.ReadFile(disk, "/d/x", 100); string(got) != "kept" {
		t.Errorf("read %q, %v", got, err)
	}
}

func TestALogHoldsWhatWasWrittenAndThenZeros(t *testing.T) {
	path, r := filepath.Join(t.TempDir(), "log"), rand.New(rand.NewPCG(1, 1))
	f, err := vfs.OS{}.CreateLog(path)
	must(t, err)
	var want []byte
	for i, overlap := 0, 0; i < 200; i++ {
		p := bytes.Repeat([]byte{byte(1 + i)}, overlap+1+r.IntN(1<<r.IntN(19)))
		offset := len(want) - overlap
		_, err := f.WriteAt(p, int64(offset))
		must(t, err)
		want, overlap = append(want[:offset], p...), r.IntN(min(len(p), 600))
		if i%20 == 0 {
			must(t, f.Truncate(int64(len(want)+r.IntN(1<<18))))
		}
	}
	if _, err := f.WriteAt([]byte("late"), 0); err == nil {
		t.Error("a write to the beginning was taken")
	}
	must(t, f.Sync(), f.Close())
	got, err := vfs.ReadFile(vfs.OS{}, path, 1<<30)
	if must(t, err); !bytes.Equal(bytes.TrimRight(got, "\x00"), want) {
		t.Errorf("the file's %d bytes are not the %d that were written, and zeros", len(got), len(want))
	}
}
