package webhdfs

import (
	"io"
	"net/http"
	"strings"

	"dfsctl/wire"
	"dfsctl/wire/exactjson"
)

// cut is the status of a reply that must not look whole, and so ends with its connection.
const cut = 0

// object is a JSON object.
type object map[string]any

// reply holds its header back until the first byte, so that an error until then is a proper one.
type reply struct {
	w      http.ResponseWriter
	status int // once the header is sent
}

func (r *reply) begin(status int) {
	if r.status == 0 {
		r.status = status
		r.w.Header().Set("Cache-Control", "no-store")
		r.w.Header().Set("X-Content-Type-Options", "nosniff")
		r.w.WriteHeader(status)
	}
}

func (r *reply) Write(p []byte) (int, error) {
	r.begin(http.StatusOK)
	return r.w.Write(p)
}

func (r *reply) setType(mediaType string) { r.w.Header().Set("Content-Type", mediaType) }

const jsonType = "application/json"

func (r *reply) json(body object) error {
	r.setType(jsonType)
	return encodeJSON(r, body)
}

func encodeJSON[T object | fileStatusJSON](w io.Writer, body T) error {
	line, err := exactjson.Encode(body)
	if err == nil {
		_, err = io.WriteString(w, line+"\n")
	}
	return err
}

func (r *reply) boolean(value bool) error { return r.json(object{"boolean": value}) }

// fail always names a RemoteException: without one, Hadoop takes a failed upload for a good one.
func (q *request) fail(err error) {
	// fsspec would take the error's text for the file's bytes.
	ignoresStatus := q.op == "OPEN" && q.isSecondStep() && strings.HasPrefix(q.http.UserAgent(), "python-requests/")
	if q.status != 0 || ignoresStatus {
		q.status = cut
		return
	}
	e, header := exceptionOf(q.op, err), q.w.Header()
	header.Del("Content-Length")
	if e.status == http.StatusUnauthorized {
		header.Set("WWW-Authenticate", "Bearer")
	}
	if q.caller == nil { // a stranger keeps no connection
		header.Set("Connection", "close")
	}
	q.setType(jsonType)
	q.begin(e.status)
	short := e.class[strings.LastIndexByte(e.class, '.')+1:]
	_ = encodeJSON(q.reply, object{"RemoteException": object{"exception": short, "javaClassName": e.class, "message": err.Error()}}) // the caller has gone
}

// exception is a kind of error as HDFS would give it.
type exception struct {
	status int
	class  string
}

const hadoop = "org.apache.hadoop."

var retriable = exception{http.StatusServiceUnavailable, hadoop + "ipc.RetriableException"}

var exceptions = map[wire.Kind]exception{
	wire.Invalid:         {http.StatusBadRequest, "java.lang.IllegalArgumentException"},
	wire.Unauthenticated: {http.StatusUnauthorized, "java.lang.SecurityException"},
	wire.NotFound:        {http.StatusNotFound, "java.io.FileNotFoundException"},
	wire.Denied:          {http.StatusForbidden, hadoop + "security.AccessControlException"},
	wire.Guarded:         {http.StatusForbidden, hadoop + "security.AccessControlException"},
	wire.Exists:          {http.StatusForbidden, hadoop + "fs.FileAlreadyExistsException"},
	wire.IsDirectory:     {http.StatusForbidden, hadoop + "fs.FileAlreadyExistsException"},
	wire.NotDirectory:    {http.StatusForbidden, hadoop + "fs.ParentNotDirectoryException"},
	wire.NotEmpty:        {http.StatusForbidden, hadoop + "fs.PathIsNotEmptyDirectoryException"},
	wire.Busy:            {http.StatusForbidden, hadoop + "hdfs.protocol.AlreadyBeingCreatedException"},
	wire.OverQuota:       {http.StatusForbidden, hadoop + "hdfs.protocol.QuotaExceededException"},
	wire.SafeMode:        {http.StatusForbidden, hadoop + "hdfs.server.namenode.SafeModeException"},
	wire.NoSpace:         {http.StatusForbidden, "java.io.IOException"},
	wire.LeaseLost:       {http.StatusForbidden, "java.io.IOException"},
	wire.NoAttribute:     {http.StatusForbidden, "java.io.IOException"},
	wire.IsLink:          {http.StatusForbidden, "java.io.IOException"},
	wire.LinkLoop:        {http.StatusForbidden, "java.io.IOException"},
	wire.Incompatible:    {http.StatusBadRequest, "java.lang.UnsupportedOperationException"},
	wire.Unavailable:     retriable,
	wire.Overloaded:      retriable,
}

func exceptionOf(op string, err error) exception {
	kind := wire.KindOf(err)
	// To an operation that makes no name, something of the wrong type is as good as absent.
	if (kind == wire.IsDirectory || kind == wire.NotDirectory) && op != "CREATE" && op != "MKDIRS" && op != "RENAME" {
		kind = wire.NotFound
	}
	if e, known := exceptions[kind]; known {
		return e
	}
	return exception{http.StatusInternalServerError, "java.io.IOException"}
}
