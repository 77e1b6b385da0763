package namenode

import (
	"reflect"
	"strings"

	"dfsctl/node/load"
	"dfsctl/wire"
)

// usage is what each call of a person passes through: it is held to their cap, counted, and given its real paths.
type usage struct {
	namespace *namespaceStore
	meter     load.Meter
	caps      load.Caps
}

// accounted returns serve with all that done.
func accounted[Request, Reply any](u *usage, op wire.Op[Request, Reply], serve func(request, *Request) (Reply, error)) func(request, *Request) (Reply, error) {
	pathFields := auditFieldsOf(reflect.TypeFor[Request]()).paths
	capped := op.Callers&wire.Users != 0 && !op.Uncapped
	atDirectory := changesEntries((*Request)(nil))
	return func(q request, r *Request) (reply Reply, err error) {
		if q.user().Role.IsNode() {
			return serve(q, r)
		}
		if capped {
			if err := u.caps.AdmitCall(q.ctx, q.call); err != nil {
				return reply, err
			}
		}
		var room [2]string
		paths := appendPaths(room[:0], reflect.ValueOf(r).Elem(), pathFields)
		shown := u.notePaths(q, paths)
		stopwatch := u.meter.Start()
		reply, err = serve(q, r)
		if stopwatch.Running() {
			if atDirectory {
				shown = directoryOf(shown)
			}
			u.meter.Count(wire.Source{User: q.user().Name, Host: q.call.HostText, Path: shown}, wire.Work{Calls: 1, CallTime: stopwatch.Elapsed()})
		}
		return reply, err
	}
}

// directoryOf returns a copy, so that a sample does not hold on to the name, which may be of any length.
func directoryOf(path string) string {
	if slash := strings.LastIndexByte(path, '/'); slash >= 0 {
		return strings.Clone(path[:max(slash, 1)])
	}
	return path
}

// changesEntries reports whether such a request counts as work on its path's directory, because a name comes or goes only once.
func changesEntries(request any) bool {
	switch request.(type) {
	case wire.Addition, *wire.DeleteRequest, *wire.RenameRequest, *wire.AllocateRequest:
		return true
	}
	return false
}

// appendPaths appends the paths that a request has in these fields.
func appendPaths(paths []string, request reflect.Value, fields [][]int) []string {
	for _, index := range fields {
		switch field := request.FieldByIndex(index); {
		case field.Kind() == reflect.Slice:
			for i := range field.Len() {
				paths = append(paths, field.Index(i).String())
			}
		case field.Len() > 0:
			paths = append(paths, field.String())
		}
	}
	return paths
}

// notePaths finds out, before the call can move anything, what those paths stand for that start at a
// directory's ID. It returns the first path as the caller may be shown it.
func (u *usage) notePaths(q request, paths []string) (shown string) {
	bytes := 0
	for i, path := range paths {
		visible := true
		if strings.HasPrefix(path, "@") && bytes < maxAuditLine {
			if q.call.RealPaths == nil {
				q.call.RealPaths = append([]string(nil), paths...)
			}
			path, visible = u.namespace.freeze().RealPath(q.user(), path)
			q.call.RealPaths[i], bytes = path, bytes+len(path)
		}
		if i == 0 && visible {
			shown = path
		}
	}
	return shown
}
