package sync

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/hdfssource"
	"dfsctl/cli/internal/transfer"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

const hadoopScheme = "hadoop:"

func isHadoop(typed string) bool { return strings.HasPrefix(strings.ToLower(typed), hadoopScheme) }

// parseHadoop returns a side in an Apache HDFS. The caller closes its source.
func (o *options) parseHadoop(j *batch.Job, typed string) (*side, error) {
	rest, isURL := strings.CutPrefix(typed[len(hadoopScheme):], "//")
	authority, inside, hasPath := strings.Cut(rest, "/")
	at := path.Clean("/" + inside)
	switch {
	case !isURL || !hasPath:
		return nil, shell.Usagef("`%s': write hadoop://HOST:PORT/DIR, or hadoop://NAMESERVICE/DIR", typed)
	case wire.Within(at, "/.reserved"):
		return nil, shell.Usagef("`%s': /.reserved shows encrypted files as they are stored, which would be of no use; leave it out of the path", typed)
	case o.FollowLinks:
		return nil, shell.Usagef("--follow-links does not work with hadoop://, as HDFS has symbolic links switched off")
	}
	source, err := hdfssource.New(j.Ctx, hdfssource.Options{Authority: authority, Getenv: j.Getenv, Timeout: j.Timeout, Threads: o.Threads})
	if err != nil {
		return nil, shell.Usagef("`%s': %v", typed, err)
	}
	s := &side{typed: typed, path: at, hadoop: source, prefix: hadoopScheme + "//" + authority}
	var said sync.Map
	source.BeingWritten = func(path string) {
		if _, again := said.LoadOrStore(path, true); !again {
			j.Warnf("`%s' is still being written; a later run copies the rest", s.show(path))
		}
	}
	return s, nil
}

// tellLeftBehind names the quotas and snapshots of a directory in HDFS.
func (s *run) tellLeftBehind(dir transfer.Entry) {
	left, err := s.from.hadoop.Survey(s.Ctx, dir.Path)
	shown := s.from.show(dir.Path)
	if err != nil && !s.Stopped() && !transfer.IsGone(err) && !errors.Is(err, wire.Denied) { // the listing tells of those
		s.Warnf("`%s': cannot tell whether it has quotas or snapshots: %v", shown, err)
	}
	var quotas []string
	if left.NameQuota > 0 {
		quotas = append(quotas, fmt.Sprintf("%d names", left.NameQuota))
	}
	if left.SpaceQuota > 0 {
		quotas = append(quotas, fmt.Sprintf("%d bytes with replicas", left.SpaceQuota))
	}
	if quotas != nil {
		s.Warnf("`%s' has a quota of %s, which is not copied", shown, strings.Join(quotas, " and "))
	}
	const named = 5
	if names := left.Snapshots; len(names) > 0 {
		if len(names) > named {
			names = append(names[:named:named], "...")
		}
		s.Warnf("`%s' has %s (%s), which sync does not copy", shown, text.Count(len(left.Snapshots), "snapshot"), strings.Join(names, ", "))
	}
}
