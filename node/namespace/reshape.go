package namespace

import (
	"slices"
	"strings"

	"dfsctl/wire"
)

// Edits that change a closed file's length without moving data.
var (
	Truncate = define("truncate", (*txn).truncate)
	Concat   = define("concat", (*txn).concat)
)

func (t *txn) findClosedFile(path string, need access, condition *wire.Condition) (place, error) {
	p, err := t.findFile(t.user, path, need)
	if err := p.meets(condition, path, err); err != nil {
		return p, err
	}
	return p, t.requireClosed(&p.target, path)
}

func (t *txn) truncate(r *wire.TruncateRequest) error {
	p, err := t.findClosedFile(r.Path, write, r.If)
	if err != nil {
		return err
	}
	file := &p.target
	if r.Length < 0 || r.Length > file.size {
		return wire.Invalid.Errorf("it has %d bytes, so it cannot be cut to %d", file.size, r.Length).At(r.Path)
	}
	if r.Length == file.size {
		return nil
	}
	if t.rules().fullTrash && t.keepsTrash(r.SkipTrash) {
		t.addToTrash(deletion{user: t.user.Name, path: p.path, successor: file.id, parent: p.dir.id}, t.clone(&t.View, file.inode))
	}
	t.shorten(file, r.Length)
	t.noteWrite(&file.inode)
	file.mtime = t.now
	t.store(*file)
	return nil
}

// shorten cuts a closed file. The caller stores it.
func (t *txn) shorten(file *entry, length int64) {
	t.preserve(file) // while its list of blocks is whole
	file.noteCut(length)
	for _, x := range t.cut(&file.inode, length) {
		if keep := length - file.size; keep > 0 {
			t.push(&file.inode, extent{x.block, keep})
			t.trimBlock(file.last)
		} else {
			t.releaseBlock(x.block, byFile)
		}
	}
	if file.coded.bytes > 0 {
		file.coded = t.weigh(&file.inode).coded
	}
	// Readers that opened the file earlier may still read the replicas' tails, so no append may rewrite them.
	file.sealed = true
}

// maxConcatLevels bounds the sum of the depths of the different directories that a concat's sources are in.
const maxConcatLevels = 1 << 15

// sourceFinder finds a concat's sources, and follows the path of each directory once.
type sourceFinder struct {
	*txn
	siblings map[string]place // by the path up to the last name
	levels   int
}

// findSource is findClosedFile, but the place may have the path of a sibling.
func (f *sourceFinder) findSource(path string) (place, error) {
	cut := strings.LastIndexByte(path, '/') + 1
	if p, known := f.siblings[path[:cut]]; known && cut > 0 && !p.staged {
		p.rest = path[cut:]
		if p.target, p.found = f.child(p.dir.id, p.rest); p.found {
			return p, firstError(f.requireFile(f.user, &p.target, read, path), f.requireClosed(&p.target, path))
		}
	}
	p, err := f.findClosedFile(path, read, nil)
	f.siblings[path[:cut]], f.levels = p, f.levels+depthOf(p.path)
	return p, err
}

func (t *txn) concat(r *wire.ConcatRequest) error {
	if len(r.Sources) == 0 || len(r.Sources) > wire.MaxPage {
		return wire.Invalid.Errorf("concat takes from 1 to %d sources", wire.MaxPage).At(r.Target)
	}
	p, err := t.findClosedFile(r.Target, write, r.If)
	if err != nil {
		return err
	}
	target := &p.target
	sources := make([]place, len(r.Sources))
	var charges []charge
	seen, finder := map[wire.FileID]bool{target.id: true}, sourceFinder{txn: t, siblings: map[string]place{}}
	for i, path := range r.Sources {
		if sources[i], err = finder.findSource(path); err != nil {
			return err
		}
		if finder.levels > maxConcatLevels && t.rules().shortBatches {
			return wire.Invalid.Errorf("the sources' directories have over %d levels between them; join fewer at once", maxConcatLevels).At(r.Target)
		}
		if err := t.requireUnlink(t.user, &sources[i], path); err != nil {
			return err
		}
		if seen[sources[i].target.id] {
			return wire.Invalid.Errorf("it is named twice").At(path)
		}
		seen[sources[i].target.id] = true
		joined := sources[i].target.inode
		joined.replication = target.replication
		charges = append(charges, t.leaving(&sources[i]), charge{target.parent, totals{stored: joined.stored()}})
	}
	if err := firstError(t.requireFewBlocks(append([]place{p}, sources...), r.Target), t.requireRoom(r.Target, charges...)); err != nil {
		return err
	}
	for source := range slices.Values(sources) {
		t.unlink(&source.dir, &source.target)
		if mode := t.limitReaders(target.rights, source.target.rights); t.rules().keptPrivate && source.target.size > 0 && mode != target.mode {
			target.mode = mode
			t.noteRights(&target.inode)
		}
		if source.target.size > 0 {
			t.noteSplice(&target.inode)
		}
		target.coded = target.coded.plus(source.target.coded)
		for _, x := range t.cut(&source.target.inode, 0) {
			t.push(&target.inode, x)
			t.updateBlock(x.block, func(b *BlockInfo) {
				b.Dir = target.parent
				t.replicate(b, target.replication, false)
			})
			target.sealed = source.target.sealed
		}
	}
	t.noteWrite(&target.inode)
	target.mtime = t.now
	t.store(*target)
	return nil
}

// requireFewBlocks bounds what concat makes. Where a copy of a file costs nothing, a few calls
// could otherwise double it until no NameNode can hold it, or replay the edit.
func (t *txn) requireFewBlocks(files []place, path string) error {
	if !t.rules().sharedExtents {
		return nil
	}
	blocks := 0
	for i := range files {
		for range t.extentsFrom(&files[i].target.inode, 0) {
			if blocks++; blocks > wire.MaxConcatBlocks {
				return wire.Invalid.Errorf("it would have over %d blocks; copy the files into one instead", wire.MaxConcatBlocks).At(path)
			}
		}
	}
	return nil
}
