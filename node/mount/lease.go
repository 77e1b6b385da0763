package mount

import (
	"dfsctl/wire"
	"dfsctl/wire/client"
)

var errLeaseLost = wire.LeaseLost.Errorf("the file was closed or changed from elsewhere while it was open for writing here")

// hold takes the file's lease, unless the mount has it.
func (f *file) hold() error {
	if f.writer != nil {
		return f.check(nil)
	} else if f.gone {
		return nil
	}
	take := func(condition *wire.Condition) error {
		return f.fs.whileBusy(func() (err error) {
			f.writer, err = f.fs.dfs.AppendWith(f.fs.ctx, f.fs.path(f.node), client.AppendOptions{If: condition})
			return err
		})
	}
	if !f.behind() {
		err := take(&wire.Condition{ID: f.node.key.file, Version: new(f.version)})
		switch {
		case err == nil:
			f.show(nil)
			return nil
		case wire.KindOf(err) != wire.Changed:
			return orStale(err)
		case f.dirty():
			return f.lose(errLeaseLost)
		}
	}
	if err := take(f.node.same()); err != nil {
		return orStale(err)
	}
	status, err := f.fs.fetch(f.node)
	if err != nil {
		f.writer.Abort()
		f.writer = nil
		return err
	}
	f.adopt(&status)
	f.show(&status)
	return nil
}

// check returns err, which came of using the writer, and gives up the file's changes if the writer has failed.
func (f *file) check(err error) error {
	if failure := f.writer.Err(); failure != nil {
		return f.lose(failure)
	}
	return err
}

// lose gives up all that is not committed. Each handle that could write reports err from then on.
func (f *file) lose(err error) error {
	if f.writer != nil {
		f.writer.Abort()
	}
	f.dropBase()
	f.spool.reset()
	f.writer, f.streaming, f.fresh, f.pending, f.asked, f.trash = nil, false, false, wire.Attributes{}, false, nil
	f.keep, f.size, f.outdated = f.stored, f.stored, true
	f.losses, f.lost, f.writers = f.losses+1, err, 0
	f.show(nil)
	f.fs.noteChanges(f.node)
	return err
}

// letGo ends the lease and commits nothing new, since the cluster lets no rename replace an open file.
func (f *file) letGo() {
	if f != nil && f.writer != nil {
		_ = f.send(client.Rewrite{Keep: f.stored, Close: true}) // the rename then fails too
	}
}

// finish follows the last writer.
func (f *file) finish() error {
	if f.publisher != nil {
		f.publisher.Stop()
	}
	f.closeEarly, f.publisher = false, nil
	err := f.commit(atEnd)
	if err != nil {
		f.fs.config.Log.Error("a file could not be stored when it was closed", "path", f.fs.spell(f.fs.path(f.node)), "error", err)
		return f.lose(err)
	}
	return nil
}
