package hadoop

import (
	"errors"
	"math"

	"golang.org/x/sync/errgroup"

	"dfsctl/node/gateway/semantics"
	"dfsctl/wire"
)

type fileType int32

const (
	directoryType fileType = iota + 1
	plainType
	linkType
)

// permission is a mode as Hadoop has it.
type permission struct {
	Bits wire.Mode `pb:"1"`
}

const (
	hadoopModeBits = wire.Sticky | wire.FullDirMode
	// Hadoop 2 looks for an ACL's mark in the mode, and Hadoop 3 in the flags.
	aclModeBit = 1 << 12
	aclFlag    = 1
)

// mode returns nil for no permission.
func (p *permission) mode() *wire.Mode {
	if p == nil {
		return nil
	}
	return new(p.Bits & hadoopModeBits)
}

type fileStatus struct {
	Type        fileType       `pb:"1"`
	Name        string         `pb:"2"`
	Length      int64          `pb:"3"`
	Permission  permission     `pb:"4"`
	Owner       string         `pb:"5"`
	Group       string         `pb:"6"`
	Modified    wire.Time      `pb:"7"`
	Accessed    wire.Time      `pb:"8"`
	Target      string         `pb:"9,opt"`
	Replication int            `pb:"10,opt"`
	BlockSize   int64          `pb:"11,opt"`
	Locations   *locatedBlocks `pb:"12"`
	ID          wire.FileID    `pb:"13,opt"`
	Children    int32          `pb:"14"`
	Flags       uint32         `pb:"18,opt"`
}

// describe takes an empty name for the path that was asked about.
func describe(s *wire.FileStatus, name string) fileStatus {
	status := fileStatus{
		Type: plainType, Name: name, Length: semantics.Length(s), Permission: permission{s.Mode & hadoopModeBits}, Owner: s.Owner, Group: s.Group,
		Modified: s.ModTime, Accessed: s.AccessTime, Target: s.Target, Replication: s.Replication, BlockSize: s.BlockSize,
		ID: s.ID, Children: int32(min(s.Children, math.MaxInt32)),
	}
	if s.Dir {
		status.Type = directoryType
	} else if s.IsLink() {
		status.Type = linkType
	}
	if s.HasACL {
		status.Permission.Bits, status.Flags = status.Permission.Bits|aclModeBit, aclFlag
	}
	return status
}

// statusReply is empty for a path that is not there.
func statusReply(status wire.FileStatus, err error) (reply just[*fileStatus], _ error) {
	if semantics.IsAbsent(err) {
		return reply, nil
	}
	return justOf(new(describe(&status, "")), err)
}

func (s *session) getFileInfo(r *pathRequest) (just[*fileStatus], error) {
	return statusReply(s.fs().Stat(s.ctx, string(r.Path)))
}

func (s *session) getFileLinkInfo(r *pathRequest) (just[*fileStatus], error) {
	return statusReply(s.fs().Lstat(s.ctx, string(r.Path)))
}

func (s *session) getLinkTarget(r *pathRequest) (just[string], error) {
	return justOf(s.fs().LinkTarget(s.ctx, string(r.Path)))
}

func (s *session) getPreferredBlockSize(r *pathRequest) (just[int64], error) {
	status, err := s.fs().Stat(s.ctx, string(r.Path))
	return justOf(status.BlockSize, err)
}

type accessRequest struct {
	Path   path      `pb:"1"`
	Access wire.Mode `pb:"2"`
}

func (s *session) checkAccess(r *accessRequest) error {
	return s.fs().CheckAccess(s.ctx, string(r.Path), r.Access)
}

type listRequest struct {
	Path    path   `pb:"1"`
	After   string `pb:"2"`
	Located bool   `pb:"3"`
}

type listing struct {
	Entries   []fileStatus `pb:"1"`
	Remaining int          `pb:"2"`
}

func (s *session) getListing(r *listRequest) (reply just[*listing], err error) {
	page, err := s.fs().ListPage(s.ctx, string(r.Path), r.After)
	if semantics.IsAbsent(err) {
		return reply, nil
	}
	entries := make([]fileStatus, len(page.Entries))
	for i := range entries {
		entries[i] = describe(&page.Entries[i], page.Entries[i].Name)
	}
	if err == nil && r.Located {
		err = s.locateAll(string(r.Path), entries)
	}
	return justOf(&listing{entries, page.Remaining}, err)
}

// locateAll tells where the files of a listing lie. One that has gone, or that the caller may not read, has no blocks.
func (s *session) locateAll(dir string, entries []fileStatus) error {
	const atOnce = 32
	group, ctx := errgroup.WithContext(s.ctx)
	group.SetLimit(atOnce)
	for i := range entries {
		entry, file := &entries[i], dir
		if entry.Type != plainType {
			continue
		}
		if entry.Locations = (&locatedBlocks{Length: entry.Length, LastIsComplete: true}); entry.Length == 0 {
			continue
		}
		if entry.Name != "" {
			file = wire.JoinPath(dir, entry.Name)
		}
		group.Go(func() error {
			status, blocks, err := s.fs().Locations(ctx, file, 0, math.MaxInt64)
			if err == nil {
				*entry = describe(&status, entry.Name)
				entry.Locations = s.describeBlocks(&status, blocks)
			} else if semantics.IsAbsent(err) || errors.Is(err, wire.Denied) {
				return nil
			}
			return err
		})
	}
	return group.Wait()
}

type contentSummary struct {
	Length        int64  `pb:"1"`
	Files         int64  `pb:"2"`
	Directories   int64  `pb:"3"`
	NameQuota     int64  `pb:"4"`
	Space         int64  `pb:"5"`
	SpaceQuota    int64  `pb:"6"`
	SnapshotSpace int64  `pb:"11"`
	CodingPolicy  string `pb:"12"`
}

func (s *session) getContentSummary(r *pathRequest) (just[contentSummary], error) {
	sum, err := s.fs().Summarize(s.ctx, string(r.Path))
	return justOf(contentSummary{sum.Length, sum.Files, sum.Directories, sum.NameQuota, sum.Space, sum.SpaceQuota, sum.SnapshotSpace, semantics.Replicated}, err)
}

type quotaUsage struct {
	Names      int64 `pb:"1"`
	NameQuota  int64 `pb:"2"`
	Space      int64 `pb:"3"`
	SpaceQuota int64 `pb:"4"`
}

func (s *session) getQuotaUsage(r *pathRequest) (just[quotaUsage], error) {
	sum, err := s.fs().Summarize(s.ctx, string(r.Path))
	return justOf(quotaUsage{sum.Names, sum.NameQuota, sum.Space, sum.SpaceQuota}, err)
}
