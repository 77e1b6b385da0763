package mirror

import (
	"iter"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

	"dfsctl/cli/internal/transfer"
	"dfsctl/wire"
)

// maxRenames bounds the files to delete, and the new files, that are held to be matched. Others are copied.
const maxRenames = 100_000

// candidate is a file of either side that may have been renamed.
type candidate struct {
	transfer.Entry
	// at is the path of its Copy or, for the target's file, of the Delete that takes it.
	at string

	crc wire.CRC
	// free means that it has been read, and is not matched yet.
	free bool
}

func (c *candidate) likeness() likeness { return likeness{c.Size, c.ModTime} }

// renames holds a plan back until it is known which of its copies the target has under a name that is to be deleted.
type renames struct {
	held    Spool
	doomed  []*candidate
	cleared asides
}

// hold keeps all steps in one queue, and so in order.
func (r *renames) hold(step Step) {
	if step.Action == Clear {
		r.cleared[step.To] = &aside{}
	}
	r.held.addTo(0, step)
}

// mayBeRenamed reports whether to offer a doomed file. What has no content is as quickly made again.
func (p *planning) mayBeRenamed(file transfer.Entry) bool {
	return file.Size > 0 && !file.Open && !p.Damaged[file.Path]
}

// release emits the steps that were held, with a Rename for each Copy that can be one.
func (p *planning) release() {
	r := p.renames
	defer r.held.Close()
	r.held.seal()
	var was map[string]*candidate
	if p.dropGuarded(); p.MayDelete() && len(r.doomed) > 0 {
		was = p.match(p.readCandidates())
	}
	taken := map[string]int64{}
	for _, old := range was {
		taken[old.at]++
	}
	p.renames = nil
	for step := range r.held.steps(0) {
		if old := was[step.To]; old != nil && step.Action == Copy {
			step.Action, step.Old, step.Within = Rename, &old.Entry, old.at
		} else if step.Action == Delete {
			step.Files -= taken[step.To]
		}
		p.emit(step)
	}
	if err := r.held.Err(); err != nil {
		p.failListing(p.TargetFailed, p.top, err)
	}
}

// dropGuarded keeps renames from emptying a directory whose deletion will be refused.
func (p *planning) dropGuarded() {
	r := p.renames
	if p.Guarded == nil || len(r.doomed) == 0 {
		return
	}
	dirs, err := p.Guarded()
	stays := map[string]bool{}
	for _, dir := range dirs {
		for ; !stays[dir]; dir = path.Dir(dir) {
			stays[dir] = true
		}
	}
	r.doomed = slices.DeleteFunc(r.doomed, func(old *candidate) bool { return err != nil || stays[old.at] })
}

// readCandidates returns the new files and the doomed ones that agree in size and time, with their checksums.
func (p *planning) readCandidates() (arrivals, doomed []*candidate) {
	r := p.renames
	arrives := map[likeness]bool{}
	for _, old := range r.doomed {
		arrives[old.likeness()] = false
	}
	for step := range r.held.steps(0) {
		if step.Action != Copy || step.Old != nil || len(arrivals) == maxRenames {
			continue
		}
		file := &candidate{Entry: step.From, at: step.To}
		built, _ := r.cleared.holding(step.To)
		if _, alike := arrives[file.likeness()]; alike && built == nil {
			arrivals, arrives[file.likeness()] = append(arrivals, file), true
		}
	}
	doomed = slices.DeleteFunc(r.doomed, func(old *candidate) bool { return !arrives[old.likeness()] })
	var reading errgroup.Group
	reading.SetLimit(lookahead)
	read := func(tree Tree, files []*candidate) {
		for _, file := range files {
			reading.Go(func() (err error) {
				if file.Extras, err = tree.Inspect(p.ctx, file.Entry); err == nil {
					file.crc, err = tree.Checksum(p.ctx, file.Entry)
				}
				file.free = err == nil
				return nil
			})
		}
	}
	read(p.Source, arrivals)
	read(p.Target, doomed)
	_ = reading.Wait() // what cannot be read is copied, which says why
	return arrivals, doomed
}

// match returns the doomed files by the paths that they are to get.
func (p *planning) match(arrivals, doomed []*candidate) map[string]*candidate {
	type key struct {
		likeness
		crc  wire.CRC
		name string
	}
	was := map[string]*candidate{}
	for _, byName := range []bool{true, false} { // equal files in a renamed directory keep their names
		keyOf := func(c *candidate) key {
			if byName {
				return key{c.likeness(), c.crc, c.Name}
			}
			return key{c.likeness(), c.crc, ""}
		}
		waiting := map[key][]*candidate{}
		for _, old := range doomed {
			if old.free {
				waiting[keyOf(old)] = append(waiting[keyOf(old)], old)
			}
		}
		for _, file := range arrivals {
			same := waiting[keyOf(file)]
			if !file.free || len(same) == 0 {
				continue
			}
			if old := same[0]; p.mayStandFor(old, file) {
				was[file.at], waiting[keyOf(file)], file.free, old.free = old, same[1:], false, false
			}
		}
	}
	return was
}

// mayStandFor reports whether old has the Access of file's copy already: whether that were set before the move
// or after it, it could for a moment be open to too many. Nor may a third user's file get a new place.
func (p *planning) mayStandFor(old, file *candidate) bool {
	want := p.Rules.For(&transfer.Task{From: file.Entry, To: file.at}, old.Access())
	return want.Equal(old.Access()) && (old.Owner == p.Rules.Self || old.Owner == file.Owner)
}

// rename makes the Rename steps. A file that may not or cannot be moved is copied, and left to its Delete.
func (a *applying) rename(steps iter.Seq[Step]) {
	a.each(steps)
	for _, step := range a.unmoved {
		a.leftIn[step.Within]++
	}
	a.copy(func(yield func(Step) bool) {
		for _, step := range a.unmoved {
			if step.Old = nil; !yield(step) {
				return
			}
		}
	})
}

// move reports whether it has made a Rename. That takes a name away, so it has the guards of a Delete.
func (a *applying) move(step Step) bool {
	if a.mayDelete && a.isAsCompared(step.From) && !a.vanished.mayHaveBeen(a.ctx, a.Listing, *step.Old) &&
		a.Target.Move(a.ctx, *step.Old, step.Task) == nil {
		return true
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.unmoved = append(a.unmoved, step)
	return false
}

// isAsCompared reports whether the source still has file as it was when the plan was made.
func (a *applying) isAsCompared(file transfer.Entry) bool {
	content, now, err := a.Copier.Source.Open(a.ctx, file)
	if err != nil {
		return false
	}
	defer content.Close()
	return now.ID == file.ID && now.Size == file.Size && now.ModTime == file.ModTime && now.Access().Equal(file.Access())
}
