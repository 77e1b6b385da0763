package change

import (
	"errors"
	"strings"
	"time"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/perm"
	"dfsctl/cli/internal/transfer"
	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// MkdirOptions are mkdir's.
type MkdirOptions struct {
	// Parents makes missing parents, and accepts a directory that exists.
	Parents bool
	// Mode, if set, is applied in order to the mode that a new directory usually has.
	Mode []perm.Change
}

// Mkdir makes a directory at each of paths.
func Mkdir(j *batch.Job, paths []string, o MkdirOptions) error {
	mode := transfer.DirMode
	for _, change := range o.Mode {
		mode = change(mode, true)
	}
	var q batch.Queue
	for _, text := range paths {
		a, err := j.Parse(text)
		if j.ArgumentOK(text, err) && !j.Stopped() {
			q.StartOn(a.Path, func() func() {
				err := mkdir(j, a, mode, o.Parents)
				return func() { j.OK(a.Shown, err) }
			})
		}
	}
	q.Wait()
	return nil
}

func mkdir(j *batch.Job, a batch.Argument, mode wire.Mode, parents bool) error {
	if parents {
		return j.DFS.MkdirAll(j.Ctx, a.Path, mode)
	}
	if err := j.MakeHome(a); err != nil {
		return err
	}
	err := j.DFS.Mkdir(j.Ctx, a.Path, mode)
	if errors.Is(err, wire.NotFound) {
		return shell.Advised{Reason: wire.NotFound, Advice: "-p makes missing parents"}
	}
	return err
}

// TouchOptions are touch's.
type TouchOptions struct {
	AccessOnly, ModifyOnly, NoCreate bool
	// Time is zero for now.
	Time time.Time
}

// ParseTime reads the time that touch is given.
func ParseTime(text string, zone *time.Location) (time.Time, error) {
	for _, layout := range []string{"20060102:150405", time.RFC3339, time.DateTime, time.DateOnly} {
		if when, err := time.ParseInLocation(layout, text, zone); err == nil {
			return when, nil
		}
	}
	return time.Time{}, errors.New("use a time such as 20300131:235900, 2030-01-31 or 2030-01-31T23:59:00Z")
}

// Touch sets the times of each of paths, and makes an empty file where there is none.
func Touch(j *batch.Job, paths []string, o TouchOptions) error {
	if err := (Targets{Args: paths}).Check(j); err != nil {
		return err
	}
	if o.Time.IsZero() {
		o.Time = time.Now()
	}
	var times wire.Attributes
	if o.ModifyOnly || !o.AccessOnly {
		times.ModTime = new(wire.TimeOf(o.Time))
	}
	if o.AccessOnly || !o.ModifyOnly {
		times.AccessTime = new(wire.TimeOf(o.Time))
	}
	var q batch.Queue
	for _, text := range paths {
		places, err := o.match(j, text)
		j.ArgumentOK(text, err)
		for _, target := range places {
			q.Start(func() func() {
				err := touch(j, target, times)
				return func() { j.OK(target.Shown, err) }
			})
		}
	}
	q.Wait()
	return nil
}

// match returns what text names. An item without an ID is yet to be made.
func (o TouchOptions) match(j *batch.Job, text string) ([]batch.Item, error) {
	items, err := j.Match(text)
	if !errors.Is(err, wire.NotFound) || batch.SpellsDir(text) {
		return items, err
	}
	if o.NoCreate {
		return nil, nil
	}
	a, err := j.Parse(text)
	return []batch.Item{{Place: a.Place}}, err
}

func touch(j *batch.Job, target batch.Item, times wire.Attributes) error {
	if target.ID == 0 && !target.Dir {
		_, err := j.DFS.Put(j.Ctx, target.Path, strings.NewReader(""), client.CreateOptions{Attributes: times})
		if !errors.Is(err, wire.Exists) {
			return err
		}
	}
	return j.DFS.SetAttributes(j.Ctx, target.Path, times)
}
