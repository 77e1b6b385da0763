package sync

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/copying"
	"dfsctl/cli/internal/hdfssource"
	"dfsctl/cli/internal/mirror"
	"dfsctl/cli/internal/transfer"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// side is the source or the target of a sync.
type side struct {
	typed string
	path  string
	// resolved is path without the links of a cluster.
	resolved string
	// cluster and hadoop are both nil for the local disk.
	cluster *batch.Job
	hadoop  *hdfssource.Source
	// prefix turns a path into what the user would type.
	prefix string
}

// localPath returns the path that text names on this machine, if it can name nothing else.
func localPath(text string) (path string, isLocal bool) {
	if path, isURL := strings.CutPrefix(text, "file://"); isURL {
		return path, strings.HasPrefix(path, "/")
	}
	first, _, _ := strings.Cut(text, "/")
	return text, first == "." || first == ".."
}

// parseSide never guesses: a bare path is local to one command and in the cluster to the next, so it is refused.
func parseSide(j *batch.Job, text string) (*side, error) {
	if path, isLocal := localPath(text); isLocal {
		return &side{typed: text, path: path}, nil
	}
	if isHadoop(text) {
		return nil, shell.Usagef("`%s' can only be a SOURCE; to copy to an HDFS, use Hadoop's own tools through a gateway", text)
	}
	if strings.HasPrefix(text, "file:") {
		return nil, shell.Usagef("`%s': write file:// and then an absolute path, as in file:///srv/data", text)
	}
	cluster, err := j.In(text)
	if err != nil {
		return nil, err
	}
	a, err := cluster.Parse(text)
	if err != nil {
		return nil, err
	}
	if !strings.Contains(text, "://") || a.Typed == text {
		local := "file://" + text
		if a.Relative() {
			local = "./" + text
		}
		return nil, shell.Usagef("`%s' could be a local path or one in the cluster; write %s for this machine, or dfs://%s for the cluster", text, local, a.Path)
	}
	return &side{typed: text, path: a.Path, cluster: cluster, prefix: a.Prefix}, nil
}

func (s *side) isLocal() bool { return s.cluster == nil && s.hadoop == nil }

func (s *side) show(path string) string { return s.prefix + path }

// hasGap reports whether the side is written with an empty name, as an unset variable leaves.
func (s *side) hasGap() bool {
	_, path, isURL := strings.Cut(s.typed, "://")
	return strings.Contains(path, "//") || !isURL && strings.Contains(s.typed, "//")
}

func (s *side) tree(selection transfer.Selection, overlaps func(path string) bool) mirror.Tree {
	if s.hadoop != nil {
		s.hadoop.Selection = selection
		return s.hadoop
	} else if s.cluster == nil {
		return transfer.LocalSource{Selection: selection, Origins: transfer.UserOrigins()}
	}
	source := copying.ClusterSource(s.cluster)
	source.Selection, source.Overlaps = selection, overlaps
	return source
}

// isRoot reports whether the side is the root of its cluster, or of this machine.
func (s *side) isRoot() bool { return path.Clean(s.path) == "/" }

func (s *side) isHome() bool {
	if s.cluster == nil {
		return false
	}
	home, err := s.cluster.Cluster.Home()
	return err == nil && s.path == home
}

// movedAt returns the last time at which the side, or a directory above it, may have been moved into place.
func (s *side) movedAt() (last wire.Time) {
	at := s.path
	if s.hadoop != nil { // where nothing shows that
		return 0
	} else if s.cluster == nil {
		at, _ = filepath.Abs(at) // it fails only if the side has gone
	}
	var below wire.FileStatus
	for ; ; at = path.Dir(at) {
		status, err := s.lookAt(at)
		if err == nil && below.Dir {
			last = max(last, mirror.MovedAt(&below, &status))
		}
		last = max(last, s.linkedAt(at))
		if below = status; at == path.Dir(at) {
			return last
		}
	}
}

func (s *side) lookAt(at string) (wire.FileStatus, error) {
	if s.cluster != nil {
		return s.cluster.DFS.Stat(s.cluster.Ctx, at)
	}
	entry, err := transfer.LocalSource{}.Stat(at)
	return entry.FileStatus, err
}

// linkedAt returns when the symbolic link at a path was made, if there is one. That is as good as a move.
func (s *side) linkedAt(at string) wire.Time {
	if s.cluster == nil {
		if info, err := os.Lstat(at); err == nil && info.Mode().Type() == fs.ModeSymlink {
			return transfer.LocalStatus(info).ChangeTime
		}
	} else if s.resolved != s.path {
		if status, err := s.cluster.DFS.Lstat(s.cluster.Ctx, at); err == nil && status.IsLink() {
			return status.ChangeTime
		}
	}
	return 0
}

// stat describes the side, or returns nil if nothing is there. A link that the user named is followed.
func (s *side) stat() (*transfer.Entry, error) {
	if s.cluster != nil {
		status, err := s.cluster.DFS.Stat(s.cluster.Ctx, s.path)
		if errors.Is(err, wire.NotFound) {
			return nil, nil
		}
		return new(transfer.NewEntry(s.path, status)), err
	}
	if _, err := os.Lstat(s.path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	entry, err := transfer.LocalSource{}.Stat(s.path)
	if err == nil && entry.Size == transfer.UnknownSize {
		err = wire.Invalid.Errorf("it is a stream, which only put and get take")
	}
	return &entry, err
}

// isLink reports whether a symbolic link has the side's very name.
func (s *side) isLink() bool {
	if s.cluster == nil {
		return copying.FollowLink(s.path) != s.path
	}
	status, err := s.cluster.DFS.Lstat(s.cluster.Ctx, s.path)
	return err == nil && status.IsLink()
}

// overlaps returns a test of whether a path in the cluster of from holds to, or lies in it.
func overlaps(from, to *side) func(path string) bool {
	if from.cluster == nil || to.cluster == nil {
		return nil
	}
	return func(path string) bool {
		if !wire.Within(to.path, path) && !wire.Within(path, to.path) {
			return false
		}
		same, err := batch.SameCluster(from.cluster, to.cluster)
		return same || err != nil
	}
}

// checkApart refuses two sides in one cluster of which one holds the other. A snapshot never
// changes, so it may be restored to the directory that it is of.
func checkApart(from, to *side) error {
	_, _, frozen := wire.CutSnapshot(from.resolved)
	if from.cluster == nil || to.cluster == nil || frozen || !wire.Within(to.path, from.resolved) && !wire.Within(from.resolved, to.path) {
		return nil
	}
	same, err := batch.SameCluster(from.cluster, to.cluster)
	if err != nil || !same {
		return err
	}
	if wire.Within(to.path, from.resolved) {
		return shell.Usagef("`%s' is or lies inside its source, %s", to.typed, from.typed)
	}
	return shell.Usagef("`%s' holds its source, %s, which would be changed while it is read", to.typed, from.typed)
}
