package files

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/perm"
	"dfsctl/cli/internal/transfer"
	"dfsctl/cli/shell"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func mkdirCommand(env *shell.Env) *cobra.Command {
	var parents bool
	mode := transfer.DirMode
	run := func(j *job, args []string) error {
		var q queue
		for _, text := range args {
			a, err := j.parse(text)
			if j.argumentOK(text, err) && !j.stopped() {
				q.startOn(a.path, func() func() {
					err := j.mkdir(a, mode, parents)
					return func() { j.ok(a.shown, err) }
				})
			}
		}
		q.wait()
		return nil
	}
	cmd := define(env, run, &cobra.Command{
		Use:     "mkdir DIR...",
		Short:   "Make directories",
		Example: "  dfsctl mkdir -p /data/2030/01",
		Args:    needs("DIR"),
	})
	cmd.Flags().BoolVarP(&parents, "parents", "p", false, "make missing parents, and accept a directory that exists")
	cmd.Flags().FuncP("mode", "m", "give it `MODE`, as in chmod (default 755)", func(text string) error {
		change, err := perm.Parse(text)
		if err == nil {
			mode = change(mode, true)
		}
		return err
	})
	return cmd
}

func (j *job) mkdir(a argument, mode wire.Mode, parents bool) error {
	if parents {
		return j.dfs.MkdirAll(j.ctx, a.path, mode)
	}
	if err := j.makeHome(a); err != nil {
		return err
	}
	err := j.dfs.Mkdir(j.ctx, a.path, mode)
	if errors.Is(err, wire.NotFound) {
		return wire.NotFound.Errorf("%v; -p makes missing parents", wire.NotFound)
	}
	return err
}

type touchOptions struct {
	accessOnly, modifyOnly, noCreate bool
	when                             time.Time
}

func touchCommand(env *shell.Env) *cobra.Command {
	var o touchOptions
	cmd := define(env, o.run, &cobra.Command{
		Use:   "touch PATH...",
		Short: "Make empty files, or set times",
		Long: `Set the access and modification times of each PATH to now. One that does not
exist is made, with its parents.`,
		Example: "  dfsctl touch /out/_SUCCESS\n  dfsctl touch -m -t 20300131:235900 /data/january.csv",
		Args:    needs("PATH"),
	})
	flags := cmd.Flags()
	flags.BoolVarP(&o.accessOnly, "atime", "a", false, "set only the access time")
	flags.BoolVarP(&o.modifyOnly, "mtime", "m", false, "set only the modification time")
	flags.BoolVarP(&o.noCreate, "no-create", "c", false, "make no files")
	setTime := func(text string) (err error) {
		o.when, err = parseTime(text, time.Local)
		return err
	}
	flags.FuncP("time", "t", "use `TIME`: yyyyMMdd:HHmmss, yyyy-MM-dd [HH:mm:ss] or RFC 3339 (also -d)", setTime)
	flags.FuncP("date", "d", "", setTime)
	flags.Lookup("date").Hidden = true
	return cmd
}

func parseTime(text string, zone *time.Location) (time.Time, error) {
	for _, layout := range []string{"20060102:150405", time.RFC3339, time.DateTime, time.DateOnly} {
		if when, err := time.ParseInLocation(layout, text, zone); err == nil {
			return when, nil
		}
	}
	return time.Time{}, errors.New("use a time such as 20300131:235900, 2030-01-31 or 2030-01-31T23:59:00Z")
}

func (o *touchOptions) run(j *job, args []string) error {
	if o.when.IsZero() {
		o.when = time.Now()
	}
	var times wire.Attributes
	if o.modifyOnly || !o.accessOnly {
		times.ModTime = new(wire.TimeOf(o.when))
	}
	if o.accessOnly || !o.modifyOnly {
		times.AccessTime = new(wire.TimeOf(o.when))
	}
	var q queue
	for _, text := range args {
		places, err := o.targets(j, text)
		j.argumentOK(text, err)
		for _, target := range places {
			q.start(func() func() {
				err := j.touch(target, times)
				return func() { j.ok(target.shown, err) }
			})
		}
	}
	q.wait()
	return nil
}

// targets returns what text names. An item without an ID is yet to be made.
func (o *touchOptions) targets(j *job, text string) ([]item, error) {
	items, err := j.match(text)
	if !errors.Is(err, wire.NotFound) || spellsDir(text) {
		return items, err
	}
	if o.noCreate {
		return nil, nil
	}
	a, err := j.parse(text)
	return []item{{place: a.place}}, err
}

func (j *job) touch(target item, times wire.Attributes) error {
	if target.ID == 0 && !target.Dir {
		_, err := j.dfs.Put(j.ctx, target.path, strings.NewReader(""), client.CreateOptions{Attributes: times})
		if !errors.Is(err, wire.Exists) {
			return err
		}
	}
	return j.dfs.SetAttributes(j.ctx, target.path, times)
}
