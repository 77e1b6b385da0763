package hadoop

import (
	"dfsctl/node/gateway/semantics"
	"dfsctl/wire"
)

type mkdirsRequest struct {
	Path     path        `pb:"1"`
	Masked   permission  `pb:"2"`
	Parents  bool        `pb:"3"`
	Unmasked *permission `pb:"4"`
}

func (s *session) mkdirs(r *mkdirsRequest) (just[bool], error) {
	return justOf(true, s.fs().Mkdirs(s.ctx, string(r.Path), semantics.NewMode{Masked: r.Masked.mode(), Unmasked: r.Unmasked.mode()}, r.Parents))
}

type deleteRequest struct {
	Path      path `pb:"1"`
	Recursive bool `pb:"2"`
}

func (s *session) delete(r *deleteRequest) (just[bool], error) {
	return justOf(s.fs().Delete(s.ctx, string(r.Path), r.Recursive))
}

type renameRequest struct {
	From      path `pb:"1"`
	To        path `pb:"2"`
	Overwrite bool `pb:"3,opt"`
}

func (s *session) rename(r *renameRequest) (just[bool], error) {
	return justOf(s.fs().Move(s.ctx, string(r.From), string(r.To)))
}

func (s *session) rename2(r *renameRequest) error {
	return s.fs().Rename(s.ctx, string(r.From), string(r.To), r.Overwrite)
}

type truncateRequest struct {
	Path   path  `pb:"1"`
	Length int64 `pb:"2"`
}

func (s *session) truncate(r *truncateRequest) (just[bool], error) {
	return justOf(true, s.fs().Truncate(s.ctx, string(r.Path), r.Length))
}

type concatRequest struct {
	Target  path   `pb:"1"`
	Sources []path `pb:"2"`
}

func (s *session) concat(r *concatRequest) error {
	sources := make([]string, len(r.Sources))
	for i, source := range r.Sources {
		sources[i] = string(source)
	}
	return s.fs().Concat(s.ctx, string(r.Target), sources)
}

type symlinkRequest struct {
	Target  string `pb:"1"`
	Path    path   `pb:"2"`
	Parents bool   `pb:"4"`
}

func (s *session) createSymlink(r *symlinkRequest) error {
	return s.fs().Symlink(s.ctx, r.Target, string(r.Path), r.Parents)
}

type replicationRequest struct {
	Path        path `pb:"1"`
	Replication int  `pb:"2"`
}

func (s *session) setReplication(r *replicationRequest) (just[bool], error) {
	return justOf(s.fs().SetReplication(s.ctx, string(r.Path), r.Replication))
}

type permissionRequest struct {
	Path       path       `pb:"1"`
	Permission permission `pb:"2"`
}

func (s *session) setPermission(r *permissionRequest) error {
	return s.fs().SetPermission(s.ctx, string(r.Path), *r.Permission.mode())
}

type ownerRequest struct {
	Path  path   `pb:"1"`
	Owner string `pb:"2,opt"`
	Group string `pb:"3,opt"`
}

func (s *session) setOwner(r *ownerRequest) error {
	return s.fs().SetOwner(s.ctx, string(r.Path), r.Owner, r.Group)
}

type timesRequest struct {
	Path     path      `pb:"1"`
	Modified wire.Time `pb:"2"`
	Accessed wire.Time `pb:"3"`
}

func (s *session) setTimes(r *timesRequest) error {
	return s.fs().SetTimes(s.ctx, string(r.Path), r.Modified, r.Accessed)
}

type quotaRequest struct {
	Path        path   `pb:"1"`
	Names       int64  `pb:"2"`
	Space       int64  `pb:"3"`
	StorageType *int32 `pb:"4"`
}

func (s *session) setQuota(r *quotaRequest) error {
	if r.StorageType != nil {
		return wire.Incompatible.Errorf("there are no quotas by storage type").At(string(r.Path))
	}
	return s.fs().SetQuota(s.ctx, string(r.Path), r.Names, r.Space)
}
