package copying

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/pflag"

	"dfsctl/cli/internal/transfer"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

// ParseThreads reads how many files are to move at once.
func ParseThreads(typed string) (int, error) {
	const maxThreads = 256
	threads, err := strconv.Atoi(typed)
	if err != nil || threads < 1 || threads > maxThreads {
		return 0, fmt.Errorf("use a number from 1 to %d", maxThreads)
	}
	return threads, nil
}

// AddPaceFlags adds --threads and --bandwidth.
func (o *Options) AddPaceFlags(flags *pflag.FlagSet) {
	AddBandwidthFlag(flags, &o.Bandwidth)
	flags.FuncP("threads", "t", "copy `N` files at once (default: many small ones, or 3 large)", func(typed string) (err error) {
		o.Threads, err = ParseThreads(typed)
		return err
	})
}

// AddFollowFlag adds --follow-links.
func (o *Options) AddFollowFlag(flags *pflag.FlagSet) {
	flags.BoolVarP(&o.FollowLinks, "follow-links", "L", false, "copy what symbolic links lead to, in place of the links")
}

// AddBandwidthFlag adds --bandwidth.
func AddBandwidthFlag(flags *pflag.FlagSet, limit *transfer.Bandwidth) {
	flags.Func("bandwidth", "copy at most `SIZE` bytes a second, all files together (default: no limit)", func(typed string) error {
		perSecond, err := text.ParseRate(typed)
		*limit = transfer.NewBandwidth(perSecond)
		return err
	})
}

// AddLayoutFlags adds the flags that shape new files.
func AddLayoutFlags(flags *pflag.FlagSet, l *Layout) {
	flags.Func("replication", "keep `N` replicas of new files (default: the directory's rule)", func(typed string) (err error) {
		if l.Replication, err = strconv.Atoi(typed); err != nil {
			return errors.New("use a whole number")
		}
		return wire.CheckReplication(l.Replication)
	})
	flags.Func("block-size", "cut new files into blocks of `SIZE` (default: the cluster's)", func(typed string) (err error) {
		if l.BlockSize, err = text.ParseSize(typed); err != nil {
			return err
		}
		return wire.CheckLayout(l.BlockSize, 1)
	})
}
