package inspect

import (
	"slices"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/glob"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// Question is one of test's flags.
type Question struct {
	Name, Shorthand, Usage string
	// A question is answered by the status if it has holds, and else by the NameNode, which is asked for access.
	holds  func(batch.Item) bool
	access wire.Mode
}

const isLink = "link"

// Questions are all that Test can answer.
var Questions = []Question{
	{"exists", "e", "it exists", func(batch.Item) bool { return true }, 0},
	{"directory", "d", "it is a directory", func(i batch.Item) bool { return i.Dir }, 0},
	{"file", "f", "it is a file", func(i batch.Item) bool { return !i.Dir }, 0},
	{isLink, "L", "it is a symbolic link, which the other questions follow (also -h)", func(i batch.Item) bool { return i.IsLink() }, 0},
	{"nonempty", "s", "its size is above zero", func(i batch.Item) bool { return i.Size > 0 }, 0},
	{"zero", "z", "its size is zero", func(i batch.Item) bool { return i.Size == 0 }, 0},
	{"readable", "r", "you may read it", nil, 0o4},
	{"writable", "w", "you may write it", nil, 0o2},
}

func (q Question) answer(j *batch.Job, found batch.Item) (yes bool, err error) {
	switch {
	case found.IsLink() && !j.KeepLinks: // a glob has matched a link that could not be followed
		_, err = j.DFS.Stat(j.Ctx, found.Path)
		return false, err
	case q.holds != nil:
		return q.holds(found), nil
	case found.Unmade: // it will be the user's own
		return true, nil
	}
	err = j.DFS.CheckAccess(j.Ctx, found.Path, q.access)
	if wire.KindOf(err) == wire.Denied {
		return false, nil
	}
	return err == nil, err
}

func theQuestion(asked func(Question) bool) (Question, error) {
	chosen := slices.IndexFunc(Questions, asked)
	if chosen < 0 || slices.ContainsFunc(Questions[chosen+1:], asked) {
		return Question{}, shell.Usagef("give exactly one of -e, -d, -f, -s, -z, -r, -w and -L")
	}
	return Questions[chosen], nil
}

// Test returns nil if the answer is yes for all that text names, and shell.ExitFailed if it is no.
// asked picks exactly one of Questions.
func Test(j *batch.Job, text string, asked func(Question) bool) error {
	q, err := theQuestion(asked)
	if err != nil {
		return err
	}
	j.KeepLinks = q.Name == isLink
	items, err := j.Match(text)
	for _, found := range items {
		var yes bool
		if yes, err = q.answer(j, found); err != nil {
			break
		} else if !yes {
			return shell.ExitFailed
		}
	}
	switch {
	case wire.KindOf(err) != wire.Invalid && glob.Absent(err), wire.KindOf(err) == wire.LinkLoop:
		return shell.ExitFailed
	case wire.KindOf(err) != wire.Invalid && shell.CodeOf(err) == shell.ExitFailed:
		err = shell.WithCode(shell.ExitUnavailable, err) // 1 would pass for an answer
	}
	j.ArgumentOK(text, err)
	return nil
}
