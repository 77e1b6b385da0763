package wire

import (
	"reflect"
	"strings"
)

// Calls about symbolic links. No other call follows one: it fails as IsLink, and the client repeats
// it with the path that ResolveLinks gives.
var (
	Symlink      = Op[SymlinkRequest, DeleteReply]{Name: "symlink", Callers: Users, Delegable: true, Grows: true, Level: Level2}
	ResolveLinks = Op[ResolveLinksRequest, ResolveLinksReply]{Name: "resolve_links", Callers: Users, Delegable: true, ReadsFiles: true, Standbys: true, Level: Level2}
)

// Limits of symbolic links, which are those of Linux.
const (
	MaxTargetBytes = 4095
	// MaxLinks is how many links one path may lead through.
	MaxLinks = 40
)

// IsLink reports whether s describes a symbolic link. Its Size is then the length of its Target.
func (s FileStatus) IsLink() bool { return s.Target != "" }

// CheckTarget returns an Invalid error unless a link may have the target. Nothing need exist there.
func CheckTarget(target string) error {
	switch {
	case target == "":
		return Invalid.Errorf("a link's target cannot be empty")
	case len(target) > MaxTargetBytes:
		return Invalid.Errorf("the link's target is %d bytes long; the limit is %d", len(target), MaxTargetBytes)
	case strings.IndexByte(target, 0) >= 0:
		return Invalid.Errorf("the link's target holds a NUL byte")
	}
	return nil
}

// SymlinkRequest makes a link at Path. Of the attributes it takes the owner, the group and the times.
type SymlinkRequest struct {
	CallID     `msgpack:",inline"`
	Path       string `msgpack:"path"`
	Target     string `msgpack:"link_target"`
	Attributes `msgpack:",inline"`
	Parents    bool  `msgpack:"parents,omitempty"`
	Umask      Umask `msgpack:"umask,omitempty"` // for the missing parents
	// Overwrite replaces a file or a link, and If is about that.
	Overwrite bool       `msgpack:"overwrite,omitempty"`
	SkipTrash bool       `msgpack:"skip_trash,omitempty"`
	If        *Condition `msgpack:"if,omitempty"`
}

// NewEntry makes the request an Addition.
func (r *SymlinkRequest) NewEntry() (path string, ifAbsent bool) { return r.Path, false }

// ResolveLinksRequest asks for a path without links that leads where Path does. Its end need not exist.
type ResolveLinksRequest struct {
	Path string `msgpack:"path"`
	// KeepLast leaves the last name as it is, even if it is a link.
	KeepLast bool `msgpack:"keep_last,omitempty"`
	// Change says that the caller is about to change what is there.
	Change bool `msgpack:"change,omitempty"`
}

// ResolveLinksReply gives the path. Dangling means that the last name is a link to something that does not exist.
type ResolveLinksReply struct {
	Path     string `msgpack:"path"`
	Dangling bool   `msgpack:"dangling,omitempty"`
}

// LastLink is what a call does if the last name of a path is a link.
type LastLink int

// The rules for the last name.
const (
	FollowLast LastLink = iota
	KeepLast
	// FollowExisting takes a link that leads nowhere for a name that is in use.
	FollowExisting
)

// PathUse is one path of a request, in which the client may replace links.
type PathUse struct {
	Path *string
	Last LastLink
}

// PathsOf returns the paths of a request that may lead through links, each with POSIX's rule for
// its last name. Unless it is listed here, a request has at most a Path, which is followed to its end.
func PathsOf(request any) []PathUse {
	switch r := request.(type) {
	case *ResolveLinksRequest, *RestoreFromSnapshotRequest, *ListTrashRequest:
		return nil
	case *RestoreTrashRequest: // a link that has taken a parent's name must not lead an item away from its old place
		if r.To == "" || r.To == r.Path {
			return nil
		}
		return []PathUse{{&r.To, KeepLast}}
	case *DeleteRequest:
		return []PathUse{{&r.Path, KeepLast}}
	case *SymlinkRequest:
		return []PathUse{{&r.Path, KeepLast}}
	case *OpenStageRequest:
		return []PathUse{{&r.Path, KeepLast}}
	case *RenameRequest:
		return []PathUse{{&r.From, KeepLast}, {&r.To, KeepLast}}
	case *CopyObjectRequest:
		return []PathUse{{&r.From, FollowLast}, {&r.To, FollowLast}}
	case *ConcatRequest:
		r.Sources = append([]string(nil), r.Sources...) // the caller's own slice stays as it is
		uses := []PathUse{{&r.Target, FollowLast}}
		for i := range r.Sources {
			uses = append(uses, PathUse{&r.Sources[i], KeepLast})
		}
		return uses
	case *MkdirRequest:
		if r.Parents {
			return []PathUse{{&r.Path, FollowExisting}}
		}
		return []PathUse{{&r.Path, KeepLast}}
	case *CreateRequest:
		if !r.Overwrite {
			return []PathUse{{&r.Path, KeepLast}}
		}
	}
	if path, found := fieldOf[string](request, "Path"); found {
		return []PathUse{{path, FollowLast}}
	}
	return nil
}

// ActOnLink sets a request's NoFollow, so that it acts on a link at the end of its path. It reports whether that was news.
func ActOnLink(request any) bool {
	noFollow, found := fieldOf[bool](request, "NoFollow")
	if !found || *noFollow {
		return false
	}
	*noFollow = true
	return true
}

func fieldOf[T any](request any, name string) (field *T, found bool) {
	if value := reflect.ValueOf(request).Elem().FieldByName(name); value.IsValid() {
		field, found = reflect.TypeAssert[*T](value.Addr())
	}
	return field, found
}
