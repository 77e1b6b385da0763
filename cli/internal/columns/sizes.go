package columns

import (
	"strconv"

	"github.com/spf13/pflag"

	"dfsctl/tui/text"
)

// Number writes n in plain digits.
func Number[N int | int64](n N) string { return strconv.FormatInt(int64(n), 10) }

// Sizes is the value of a -h flag.
type Sizes struct{ Human bool }

// AddFlag adds -h.
func (s *Sizes) AddFlag(flags *pflag.FlagSet) {
	flags.BoolVarP(&s.Human, "human-readable", "h", false, "print sizes such as 1.5 G")
}

// Spell writes a size in bytes or, as HDFS does with -h, as "512", "64 M" or "1.5 G".
func (s Sizes) Spell(size int64) string {
	if s.Human {
		return text.HadoopSize(size, 1)
	}
	return Number(size)
}

// Limit spells a quota as HDFS does.
func (s Sizes) Limit(quota int64) string {
	if quota == 0 {
		return "none"
	}
	return s.Spell(quota)
}

// Remaining spells what is left of a quota as HDFS does.
func (s Sizes) Remaining(quota, used int64) string {
	switch {
	case quota == 0:
		return "inf"
	case used > quota:
		return "-" + s.Spell(used-quota)
	}
	return s.Spell(quota - used)
}
