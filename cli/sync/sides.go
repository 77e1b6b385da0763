package sync

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/mirror"
	"dfsctl/cli/internal/transfer"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// side is the source or the target of a sync.
type side struct {
	typed string
	path  string
	// cluster is nil for the local disk.
	cluster *batch.Job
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
		return nil, shell.Usagef("`%s' could be on either side; write %s for this machine, or dfs://%s for the cluster", text, local, a.Path)
	}
	return &side{typed: text, path: a.Path, cluster: cluster, prefix: a.Prefix}, nil
}

func (s *side) show(path string) string { return s.prefix + path }

// hasGap reports whether the side is written with an empty name, as an unset variable leaves.
func (s *side) hasGap() bool {
	_, path, isURL := strings.Cut(s.typed, "://")
	return strings.Contains(path, "//") || !isURL && strings.Contains(s.typed, "//")
}

func (s *side) tree(owners bool) mirror.Tree {
	if s.cluster == nil {
		return transfer.LocalSource{Owners: owners}
	}
	return transfer.ClusterSource{Client: s.cluster.DFS}
}

// stat describes the side, or returns nil if nothing is there. A link that the user named is followed.
func (s *side) stat() (*wire.FileStatus, error) {
	if s.cluster != nil {
		status, err := s.cluster.DFS.Stat(s.cluster.Ctx, s.path)
		if errors.Is(err, wire.NotFound) {
			return nil, nil
		}
		return &status, err
	}
	if _, err := os.Lstat(s.path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	entry, err := transfer.LocalSource{Owners: true}.Stat(s.path)
	if err == nil && entry.Size == transfer.UnknownSize {
		err = wire.Invalid.Errorf("it is a stream, which only put and get take")
	}
	return &entry.FileStatus, err
}

// checkApart refuses two sides in one cluster of which one holds the other. A snapshot never
// changes, so it may be restored to the directory that it is of.
func checkApart(from, to *side) error {
	_, _, frozen := wire.CutSnapshot(from.path)
	if from.cluster == nil || to.cluster == nil || frozen || !batch.Within(to.path, from.path) && !batch.Within(from.path, to.path) {
		return nil
	}
	same, err := batch.SameCluster(from.cluster, to.cluster)
	if err != nil || !same {
		return err
	}
	if batch.Within(to.path, from.path) {
		return shell.Usagef("`%s' is or lies inside its source, %s", to.typed, from.typed)
	}
	return shell.Usagef("`%s' holds its source, %s, which would be changed while it is read", to.typed, from.typed)
}
