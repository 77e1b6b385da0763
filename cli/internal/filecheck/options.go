package filecheck

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"dfsctl/cli/internal/fullscreen"
	"dfsctl/cli/shell"
	"dfsctl/fsck"
	"dfsctl/tui"
)

// Options are the flags of fsck, which are the same in HDFS's spelling.
type Options struct {
	files, blocks, locations, racks, openForWrite bool
	listCorrupt                                   bool
	verify, repair, move, delete                  bool
	interactive                                   bool
	// blockID and setAside are nil unless they were given.
	blockID, setAside *string
	// given reports whether the flag of that name is on the command line.
	given func(flag string) bool
}

// AddFlags adds the flags that fill in the options.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	o.given = flags.Changed
	flags.BoolVar(&o.files, "files", false, "list every file")
	flags.BoolVar(&o.blocks, "blocks", false, "list every file's blocks")
	flags.BoolVar(&o.locations, "locations", false, "list every block's DataNodes")
	flags.BoolVar(&o.racks, "racks", false, "list every block's DataNodes with their racks")
	flags.BoolVar(&o.openForWrite, "openforwrite", false, "name the files that are open for writing")
	flags.BoolVar(&o.listCorrupt, "list-corruptfileblocks", false, "list only the blocks that cannot be read, and their files")
	flags.Func("block-id", "describe one `BLOCK`, such as blk_1073741825, and name its file", optional(&o.blockID))
	flags.BoolVar(&o.verify, "verify", false, "have the DataNodes reread every replica, and compare them")
	flags.BoolVar(&o.repair, "repair", false, "wait until all that can be repaired has been, and report what is left")
	flags.BoolVar(&o.move, "move", false, "salvage files that have lost data into "+fsck.LostAndFound+", and put them in the trash")
	flags.BoolVar(&o.delete, "delete", false, "delete files that have lost data, for good")
	flags.Func("set-aside", "do `ACTION` with the blocks that no file accounts for: list, salvage or purge", optional(&o.setAside))
	flags.BoolVarP(&o.interactive, "interactive", "i", false, "walk the findings in the TUI")
	flags.Bool("showprogress", false, "") // a terminal always gets it
	flags.Lookup("showprogress").Hidden = true
}

// checkClashes refuses two flags of a group that allows one.
func (o *Options) checkClashes() error {
	var groups [][]string
	for _, other := range []string{"blocks", "delete", "files", "locations", "move", "openforwrite", "racks"} {
		groups = append(groups, []string{"interactive", "set-aside", "block-id", "list-corruptfileblocks", other})
	}
	for _, group := range append(groups, []string{"interactive", "set-aside", "repair"}, []string{"set-aside", "verify"}) {
		if given := slices.DeleteFunc(group, func(flag string) bool { return !o.given(flag) }); len(given) > 1 {
			slices.Sort(given)
			return shell.Usagef("--%s cannot be given together; see `dfsctl fsck --help`", strings.Join(given, " and --"))
		}
	}
	return nil
}

func optional(field **string) func(string) error {
	return func(typed string) error {
		*field = &typed
		return nil
	}
}

// Run checks the path in args or, without one, all files. It connects the job itself.
func (o *Options) Run(j *shell.Job, args []string) error {
	if err := o.checkClashes(); err != nil {
		return err
	}
	arg := append(args, "/")[0]
	switch {
	case o.interactive:
		path, err := j.Path(arg)
		if err != nil {
			return err
		}
		return fullscreen.Open(j, tui.Options{Screen: tui.Fsck, Check: fsck.Options{Path: path, Verify: o.verify}})
	case o.setAside != nil:
		return runSetAside(j.Ctx, j.Env, *o.setAside, args)
	}
	run, err := newFsckRun(j.Env, *o, arg)
	if err != nil {
		return err
	}
	return run.do(j.Ctx)
}
