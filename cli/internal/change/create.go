package change

import (
	"errors"
	"strings"
	"time"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/perm"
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
	// OpenHomes gives a directory in /user the usual mode, as HDFS does, and not that of a home.
	OpenHomes bool
}

// Mkdir makes a directory at each of paths.
func Mkdir(j *batch.Job, paths []string, o MkdirOptions) error {
	var q batch.Queue
	for _, text := range paths {
		a, err := j.Parse(text)
		if j.ArgumentOK(text, err) && !j.Stopped() {
			q.StartOn(a.Path, func() func() {
				err := o.mkdir(j, a)
				return func() { j.OK(a.Shown, err) }
			})
		}
	}
	q.Wait()
	return nil
}

// homeOf returns the home directory that a path is or lies in, or "" if there is none or homes are not special.
func (o MkdirOptions) homeOf(absolute string) string {
	below, inside := strings.CutPrefix(absolute, batch.Homes+"/")
	if !inside || o.OpenHomes {
		return ""
	}
	user, _, _ := strings.Cut(below, "/")
	return wire.JoinPath(batch.Homes, user)
}

// mode returns nil if the umask or a default ACL is to decide.
func (o MkdirOptions) mode(j *batch.Job, home bool) (*wire.Mode, error) {
	if !home && len(o.Mode) == 0 {
		return nil, nil
	}
	mode := batch.HomeMode
	if !home {
		umask, err := j.DFS.Umask(j.Ctx)
		if err != nil {
			return nil, err
		}
		mode = wire.FullDirMode &^ umask.Bits()
	}
	for _, change := range o.Mode {
		mode = change(mode, true)
	}
	return &mode, nil
}

func (o MkdirOptions) mkdir(j *batch.Job, a batch.Argument) error {
	home := o.homeOf(a.Path)
	mode, err := o.mode(j, a.Path == home)
	if err != nil {
		return err
	}
	options := client.MkdirOptions{Attributes: wire.Attributes{Mode: mode}, Parents: o.Parents}
	if o.Parents {
		if err := makeMissingHome(j, home, a.Path); err != nil {
			return err
		}
		return j.DFS.MkdirWith(j.Ctx, a.Path, options)
	}
	if err := j.MakeHome(a); err != nil {
		return err
	}
	err = j.DFS.MkdirWith(j.Ctx, a.Path, options)
	if errors.Is(err, wire.NotFound) {
		return shell.Advised{Reason: wire.NotFound, Advice: "-p makes missing parents"}
	}
	return err
}

// makeMissingHome makes home, if it is a missing parent of dir.
func makeMissingHome(j *batch.Job, home, dir string) error {
	if home == "" || home == dir {
		return nil
	}
	_, err := j.DFS.Stat(j.Ctx, home)
	if errors.Is(err, wire.NotFound) {
		return j.DFS.MkdirAll(j.Ctx, home, batch.HomeMode)
	}
	return err
}

// TouchOptions are touch's.
type TouchOptions struct {
	AccessOnly, ModifyOnly, NoCreate bool
	// KeepLinks sets the times of a symbolic link itself.
	KeepLinks bool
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
	j.KeepLinks = o.KeepLinks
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
		if err := createEmpty(j, target.Path, times); !errors.Is(err, wire.Exists) {
			return err
		}
	}
	ctx, path := j.At(target)
	return j.DFS.SetAttributes(ctx, path, times)
}

// createEmpty makes a file at path or, if that is a link that leads nowhere, at its target.
func createEmpty(j *batch.Job, path string, times wire.Attributes) error {
	_, err := j.DFS.Put(j.Ctx, path, strings.NewReader(""), client.CreateOptions{Attributes: times})
	if errors.Is(err, wire.Exists) {
		if path, err = j.DFS.ResolveForChange(j.Ctx, path); err == nil {
			_, err = j.DFS.Put(j.Ctx, path, strings.NewReader(""), client.CreateOptions{Attributes: times})
		}
	}
	return err
}
