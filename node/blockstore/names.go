package blockstore

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"dfsctl/wire"
)

const (
	readOnly  = os.O_RDONLY
	readWrite = os.O_RDWR
	createNew = os.O_RDWR | os.O_CREATE | os.O_TRUNC
)

// syncsAtOnce bounds the syncs, and so the threads, of one batch.
const syncsAtOnce = 16

func dataName(id wire.BlockID) string { return id.String() }

func metaName(id wire.BlockID, stamp wire.Stamp) string { return fmt.Sprintf("%v_%d.meta", id, stamp) }

// markName is an empty file that says that a replica was found corrupt.
func markName(id wire.BlockID) string { return id.String() + ".corrupt" }

// copyName is what a copy's data or meta file is called until it takes its place.
func copyName(name string, copyNumber uint64) string {
	return fmt.Sprintf("%s.copy%d", name, copyNumber)
}

type fileKind int

const (
	dataFile fileKind = iota
	metaFile
	markFile
	copiedMetaFile
)

// blockFile is what the name of a replica's file says.
type blockFile struct {
	path       string
	kind       fileKind
	id         wire.BlockID
	stamp      wire.Stamp
	copyNumber uint64
}

// parseName accepts only names that this package makes.
func parseName(dir, name string) (blockFile, bool) {
	var numbers [3]uint64
	for i, digits := range strings.FieldsFunc(name, func(r rune) bool { return r < '0' || r > '9' }) {
		if i < len(numbers) {
			numbers[i], _ = strconv.ParseUint(digits, 10, 64) // a bad number fails the comparison below
		}
	}
	f := blockFile{path: filepath.Join(dir, name), id: wire.BlockID(numbers[0]), stamp: wire.Stamp(numbers[1]), copyNumber: numbers[2]}
	switch name {
	case dataName(f.id):
		f.kind = dataFile
	case metaName(f.id, f.stamp):
		f.kind = metaFile
	case markName(f.id):
		f.kind = markFile
	case copyName(metaName(f.id, f.stamp), f.copyNumber):
		f.kind = copiedMetaFile
	default:
		return blockFile{}, false
	}
	return f, true
}

// home is the directory of a finished replica. Consecutive blocks share one.
func (v *volume) home(id wire.BlockID) string {
	return v.path(currentDir, fmt.Sprintf("subdir%02d", id>>13&31), fmt.Sprintf("subdir%02d", id>>8&31))
}

// makeHome durably makes a replica's directory. It never makes current itself, which is missing
// when the disk was unmounted.
func (v *volume) makeHome(id wire.BlockID) error {
	home := v.home(id)
	return v.fs.withGate(v.mkdirs, func() error {
		for _, dir := range []string{filepath.Dir(home), home} {
			err := v.fs.Mkdir(dir)
			if err == nil {
				err = v.fs.SyncDir(filepath.Dir(dir))
			}
			if err != nil && !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
		return nil
	})
}

// find returns the path of one of a replica's files. A full disk can keep a finished replica from
// moving home, so the state does not tell. After an error the file may be in either place.
func (v *volume) find(id wire.BlockID, name string) (string, error) {
	path := v.path(writingDir, name)
	if _, err := v.fs.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return path, err
	}
	return filepath.Join(v.home(id), name), nil
}

func (v *volume) syncer(dir string) func() error { return func() error { return v.fs.SyncDir(dir) } }

// remove durably removes those of paths that exist.
func (v *volume) remove(paths ...string) error {
	dirs := map[string]bool{}
	for _, path := range paths {
		if err := v.fs.Remove(path); err == nil {
			dirs[filepath.Dir(path)] = true
		} else if ignoreMissing(err) != nil {
			return err
		}
	}
	var syncs errgroup.Group
	syncs.SetLimit(syncsAtOnce)
	for dir := range dirs {
		syncs.Go(v.syncer(dir))
	}
	return syncs.Wait()
}

// pathsOf returns both places where a replica's file may be.
func (v *volume) pathsOf(id wire.BlockID, name string) []string {
	return []string{v.path(writingDir, name), filepath.Join(v.home(id), name)}
}

// sidecarsOf returns the paths that a replica may have beside its data.
func (v *volume) sidecarsOf(e entry) []string {
	return append(v.pathsOf(e.ID, metaName(e.ID, e.Stamp)), filepath.Join(v.home(e.ID), markName(e.ID)))
}
