package journal

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"syscall"

	"dfsctl/wire"
)

// recovery is what a start finds. Finding it changes nothing on disk.
type recovery struct {
	files    listing
	image    soundImage
	damaged  []wire.TxID // images newer than image
	damage   error       // what is wrong with them
	segments []*segment  // those that follow image
	received bool        // image is a leader's, and has yet to replace what is older
}

// load repairs the directory only after all of it is found usable.
func (j *Journal[R]) load(id wire.MemberID) error {
	found, err := j.dir.examine()
	if errors.Is(err, wire.Corrupt) {
		return fmt.Errorf("%w; %s", err, restoreAdvice)
	}
	if err != nil {
		return err
	}
	defer found.image.file.Close()
	image := found.image.header
	var listed bool
	if j.self, listed = image.Members.find(id); !listed {
		return wire.Incompatible.Errorf("%s does not list this node as a member, so it has been removed; "+
			"to bring it back, run `dfsctl ha add %s` and start it on a blank directory", j.dir.path(imageName(image.TxID)), j.config.name())
	}
	if role := j.config.Credentials.Identity.Role; role != j.self.Role {
		return wire.Incompatible.Errorf("%s belongs to a %s, and this is a %s; use that node's credentials, or this node's directory", j.config.Dir, j.self.Role, role)
	}
	j.self.Address = cmp.Or(j.config.Address, j.self.Address)
	j.configured, j.appliedTerm = image.Members, uint64(image.Term)
	if err := j.restore(found.image); err != nil {
		return err
	}
	if found.damage != nil {
		j.log.Warn("starting from an older image", "txid", image.TxID, "error", found.damage)
	}
	j.checkpoints.Store(&checkpointState{image: image, err: found.damage})
	if j.edits, err = j.dir.repair(found); err != nil {
		return err
	}
	if err := j.startRaft(); err != nil {
		return errors.Join(err, j.edits.close())
	}
	return nil
}

func (d directory) examine() (found recovery, err error) {
	if found.files, err = d.list(); err != nil {
		return found, err
	}
	if err := found.chooseImage(d); err != nil {
		return found, err
	}
	if err := found.scanEdits(d); err != nil {
		return found, errors.Join(found.damage, err, found.image.file.Close())
	}
	return found, nil
}

func (r *recovery) chooseImage(d directory) (err error) {
	if named := r.files.segments; len(named) > 0 {
		if txid := wire.TxID(named[len(named)-1].first - 1); slices.Contains(r.files.received, txid) {
			r.received, r.files.images, r.files.segments = true, []wire.TxID{txid}, named[len(named)-1:]
			r.image, err = d.openImage(imageName(txid)+receivedSuffix, txid)
			return err
		}
	}
	for _, txid := range slices.Backward(r.files.images) {
		r.image, err = d.openImage(imageName(txid), txid)
		if !errors.Is(err, wire.Corrupt) && !errors.Is(err, syscall.EIO) {
			return err
		}
		r.damaged, r.damage = append(r.damaged, txid), errors.Join(r.damage, err)
	}
	return errors.Join(r.damage, wire.Corrupt.Errorf("%s holds no sound image", d.dir))
}

// scanEdits checks that the segments lead from the image to the end of the log without a gap.
// It reads none from before the image.
func (r *recovery) scanEdits(d directory) error {
	named := r.files.segments
	if len(named) == 0 || named[len(named)-1].finished {
		return wire.Corrupt.Errorf("%s lacks the newest edits: no edits_inprogress file follows the others", d.dir)
	}
	txid := uint64(r.image.header.TxID)
	for len(named) > 1 && named[1].first <= txid+1 {
		named = named[1:]
	}
	missing := func(first, last uint64) error {
		return wire.Corrupt.Errorf("%s lacks the edits of transactions %d to %d", d.dir, first, last)
	}
	if named[0].first > txid+1 {
		return missing(txid+1, named[0].first-1)
	}
	for i, name := range named {
		s, err := d.scanSegment(name)
		if err != nil {
			return err
		}
		if i > 0 {
			previous := r.segments[i-1]
			if named[i-1].finished && named[i-1].last+1 < s.first {
				return missing(named[i-1].last+1, s.first-1)
			}
			if !previous.holds(s.first-1, s.header.PreviousTerm) || named[i-1].finished && named[i-1].last >= s.first {
				return d.damaged(named[i-1].name(), "it does not lead up to "+name.name())
			}
			previous.otherName = named[i-1].name()
			previous.extent = extent{first: previous.first, last: s.first - 1, finished: true}
		}
		r.segments = append(r.segments, s)
	}
	if last, imaged := r.segments[len(r.segments)-1].last, uint64(slices.Max(r.files.images)); last < imaged {
		return missing(last+1, imaged)
	}
	if !r.segments[0].holds(txid, uint64(r.image.header.Term)) {
		return d.damaged(named[0].name(), "it does not follow "+imageName(r.image.header.TxID))
	}
	return nil
}

// repair finishes what a crash interrupted, and opens the log for writing. What it finds may be
// only in the kernel's cache, left by a process that was killed or whose sync failed, so it syncs all.
func (d directory) repair(found recovery) (*editLog, error) {
	if err := d.tidy(found); err != nil {
		return nil, err
	}
	last := len(found.segments) - 1
	active := found.segments[last]
	l := &editLog{dir: d, segmentBytes: maxSegmentBytes, segments: found.segments[:last], state: active.state}
	l.state.commit = max(l.state.commit, uint64(found.image.header.TxID))
	l.committedAtOpen = l.state.commit
	if err := l.activate(active); err != nil {
		return nil, err
	}
	if err := l.write(l.cutTail); err != nil {
		return nil, errors.Join(err, l.close())
	}
	return l, nil
}

func (d directory) tidy(found recovery) error {
	if err := d.remove(found.files.aside); err != nil {
		return err
	}
	for _, txid := range found.files.received {
		if found.received && txid == found.image.header.TxID {
			continue
		}
		if err := d.remove([]string{imageName(txid) + receivedSuffix}); err != nil {
			return err
		}
	}
	for _, txid := range found.damaged {
		if err := d.rename(imageName(txid), imageName(txid)+damagedSuffix); err != nil {
			return err
		}
	}
	// A segment's name must be durable before the one before it is called finished.
	if err := errors.Join(d.disk.SyncDir(filepath.Dir(d.dir)), d.disk.SyncDir(d.dir)); err != nil {
		return err
	}
	if found.received {
		return d.adoptReceived(found.image.header.TxID)
	}
	named := found.files.segments
	for i, next := range named[1:] {
		if s := named[i]; !s.finished {
			if err := d.rename(s.name(), extent{first: s.first, last: next.first - 1, finished: true}.name()); err != nil {
				return err
			}
		}
	}
	return d.disk.SyncDir(d.dir)
}

// cutTail writes the last record again, because after a failed sync Linux may show bytes that it
// will never write.
func (l *editLog) cutTail() error {
	s := l.active
	last := make([]byte, s.size-s.lastRecord)
	if _, err := l.file.ReadAt(last, s.lastRecord); err != nil {
		return err
	}
	if !endsInCRC(last) {
		return l.dir.damaged(s.name(), "its last record changed while it was read")
	}
	if _, err := l.file.WriteAt(last, s.lastRecord); err != nil {
		return err
	}
	if err := l.file.Truncate(s.size); err != nil {
		return err
	}
	return l.file.Sync()
}
