// Package webhdfs is the gateway's WebHDFS protocol. docs/hdfs/webhdfs.md is its manual.
package webhdfs

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"dfsctl/node/gateway"
	"dfsctl/node/gateway/semantics"
	"dfsctl/wire"
)

const pathPrefix = "/webhdfs/v1"

// operation is one value of the parameter op.
type operation struct {
	method string
	serve  func(*request) error
	// prepare, if set, serves the first of two steps. If it succeeds, the caller is redirected to the second.
	prepare func(*request) error
}

var operations = map[string]operation{
	"OPEN":            {http.MethodGet, (*request).open, (*request).prepareOpen},
	"CREATE":          {http.MethodPut, (*request).create, (*request).prepareCreate},
	"APPEND":          {http.MethodPost, (*request).append, (*request).prepareAppend},
	"GETFILECHECKSUM": {http.MethodGet, (*request).checksum, (*request).prepareOpen},

	"GETFILESTATUS":         {method: http.MethodGet, serve: (*request).fileStatus},
	"LISTSTATUS":            {method: http.MethodGet, serve: (*request).list},
	"LISTSTATUS_BATCH":      {method: http.MethodGet, serve: (*request).listBatch},
	"GETCONTENTSUMMARY":     {method: http.MethodGet, serve: (*request).summary},
	"GETFILEBLOCKLOCATIONS": {method: http.MethodGet, serve: (*request).blockLocations},
	"GET_BLOCK_LOCATIONS":   {method: http.MethodGet, serve: (*request).locatedBlocks},
	"CHECKACCESS":           {method: http.MethodGet, serve: (*request).checkAccess},
	"GETFILELINKSTATUS":     {method: http.MethodGet, serve: (*request).linkStatus},
	"GETLINKTARGET":         {method: http.MethodGet, serve: (*request).linkTarget},
	"GETACLSTATUS":          {method: http.MethodGet, serve: (*request).aclStatus},
	"GETXATTRS":             {method: http.MethodGet, serve: (*request).getXattrs},
	"LISTXATTRS":            {method: http.MethodGet, serve: (*request).listXattrs},
	"GETHOMEDIRECTORY":      {method: http.MethodGet, serve: (*request).home},
	"GETTRASHROOT":          {method: http.MethodGet, serve: (*request).trashRoot},
	"GETSERVERDEFAULTS":     {method: http.MethodGet, serve: (*request).serverDefaults},
	"GETSTATUS":             {method: http.MethodGet, serve: (*request).space},
	"GETQUOTAUSAGE":         {method: http.MethodGet, serve: (*request).quotaUsage},
	"GETSTORAGEPOLICY":      {method: http.MethodGet, serve: (*request).storagePolicy},
	"GETALLSTORAGEPOLICY":   {method: http.MethodGet, serve: (*request).storagePolicies},
	"GETECPOLICY":           {method: http.MethodGet, serve: (*request).codingPolicy},
	"GETDELEGATIONTOKEN":    {method: http.MethodGet, serve: (*request).delegationToken},

	renewToken:  {method: http.MethodPut, serve: (*request).renew},
	cancelToken: {method: http.MethodPut, serve: (*request).cancel},

	"MKDIRS":         {method: http.MethodPut, serve: (*request).mkdirs},
	"RENAME":         {method: http.MethodPut, serve: (*request).rename},
	"SETREPLICATION": {method: http.MethodPut, serve: (*request).setReplication},
	"SETOWNER":       {method: http.MethodPut, serve: (*request).setOwner},
	"SETPERMISSION":  {method: http.MethodPut, serve: (*request).setPermission},
	"SETTIMES":       {method: http.MethodPut, serve: (*request).setTimes},
	"SETQUOTA":       {method: http.MethodPut, serve: (*request).setQuota},
	"TRUNCATE":       {method: http.MethodPost, serve: (*request).truncate},
	"CONCAT":         {method: http.MethodPost, serve: (*request).concat},
	"DELETE":         {method: http.MethodDelete, serve: (*request).delete},

	"CREATESYMLINK":    {method: http.MethodPut, serve: (*request).createSymlink},
	"SETACL":           {method: http.MethodPut, serve: editACL(wire.ACLSet, wire.ParseACL)},
	"MODIFYACLENTRIES": {method: http.MethodPut, serve: editACL(wire.ACLModify, wire.ParseACL)},
	"REMOVEACLENTRIES": {method: http.MethodPut, serve: editACL(wire.ACLRemove, wire.ParseACLNames)},
	"REMOVEDEFAULTACL": {method: http.MethodPut, serve: editACL(wire.ACLRemoveDefault, nil)},
	"REMOVEACL":        {method: http.MethodPut, serve: editACL(wire.ACLRemoveAll, nil)},
	"SETXATTR":         {method: http.MethodPut, serve: (*request).setXattr},
	"REMOVEXATTR":      {method: http.MethodPut, serve: (*request).removeXattr},

	"ALLOWSNAPSHOT":                 {method: http.MethodPut, serve: (*request).allowSnapshots},
	"CREATESNAPSHOT":                {method: http.MethodPut, serve: (*request).createSnapshot},
	"RENAMESNAPSHOT":                {method: http.MethodPut, serve: (*request).renameSnapshot},
	"DELETESNAPSHOT":                {method: http.MethodDelete, serve: (*request).deleteSnapshot},
	"GETSNAPSHOTDIFF":               {method: http.MethodGet, serve: (*request).snapshotDiff},
	"GETSNAPSHOTLIST":               {method: http.MethodGet, serve: (*request).snapshots},
	"GETSNAPSHOTTABLEDIRECTORYLIST": {method: http.MethodGet, serve: (*request).snapshotted},
}

// request is one HTTP request, on its way to being a user's.
type request struct {
	params
	*reply
	http    *http.Request
	ctx     context.Context
	conn    *gateway.Conn
	gateway *gateway.Gateway
	op      string
	path    string
	caller  *gateway.Caller
	fs      semantics.FS
	claims  *claims
	tickets tickets
	// callerLeft, once an upload has failed, says whether the caller had broken it off.
	callerLeft *bool
}

// Handler serves WebHDFS on a gateway's port.
func Handler(g *gateway.Gateway) http.Handler {
	claims, tickets := &claims{waiting: map[claimKey]*claim{}}, newTickets()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		q := &request{reply: &reply{w: w}, http: r, ctx: r.Context(), conn: gateway.ConnOf(r), gateway: g, claims: claims, tickets: tickets, op: "unknown"}
		q.answer()
	})
}

func (q *request) answer() {
	began := time.Now()
	if err := q.serve(); err != nil {
		q.gateway.Served(q.op, q.failureStatus(err), began)
		q.log(err)
		q.fail(err)
	} else {
		q.begin(http.StatusOK)
		q.gateway.Served(q.op, q.status, began)
	}
	if q.status == cut {
		panic(http.ErrAbortHandler)
	}
}

// failureStatus is what a failure is counted as. That goes by whose it is, and not by what could still be sent:
// a request that its caller broke off is 0, and a reply that fails midway has the status of its error.
func (q *request) failureStatus(err error) int {
	if *cmp.Or(q.callerLeft, new(q.ctx.Err() != nil)) {
		return 0
	}
	return statusOf(err)
}

func (q *request) serve() (err error) {
	if err := gateway.CheckOrigin(q.http); err != nil {
		return err
	}
	op, err := q.route()
	if err != nil {
		return err
	}
	proof, err := q.proof()
	if err != nil {
		return err
	}
	if q.caller, err = q.gateway.Acquire(q.ctx, proof); err != nil {
		return err
	}
	defer q.gateway.Release(q.caller)
	q.fs = semantics.New(q.caller.Client, q.caller.User)
	if other := q.text("doas"); other != "" && other != q.caller.User {
		return wire.Denied.Errorf("Permission denied: %s cannot act as %.64q; use that user's own token", q.caller.User, other)
	}
	if op.prepare == nil || q.isSecondStep() {
		err = op.serve(q)
	} else {
		err = q.redirect(op.prepare)
	}
	return q.caller.Explain(err)
}

// route reads the URL.
func (q *request) route() (op operation, err error) {
	path, found := strings.CutPrefix(q.http.URL.Path, pathPrefix)
	if !found || path != "" && path[0] != '/' {
		return op, wire.Invalid.Errorf("this is a WebHDFS gateway, and its URLs are %s/PATH?op=OP", pathPrefix)
	}
	q.path = trimPath(path)
	if q.params, err = parseParams(q.http.URL.RawQuery); err != nil {
		return op, err
	}
	name := strings.ToUpper(q.text("op"))
	switch op, found = operations[name]; {
	case !found:
		return op, badParam("op", name, "an operation that this gateway supports")
	case op.method != q.http.Method:
		return op, badParam("op", name, "sent with "+op.method)
	}
	q.op = name
	return op, nil
}

func trimPath(path string) string { return cmp.Or(strings.TrimSuffix(path, "/"), "/") }

// secondStep marks the URL to which a caller is redirected.
const secondStep = "data"

func (q *request) isSecondStep() bool { return q.text(secondStep) == "true" }

// redirect leads back to the host that the caller named. With the caller's token, any gateway can serve the URL.
func (q *request) redirect(prepare func(*request) error) error {
	inReply := q.flag("noredirect")
	if err := cmp.Or(q.invalid, q.refuseSpentBody()); err != nil {
		return err
	}
	if err := prepare(q); err != nil {
		return err
	}
	location := *q.http.URL
	location.Scheme, location.Host = "http", q.http.Host
	if q.conn.IsTLS() || q.http.Header.Get("X-Forwarded-Proto") == "https" {
		location.Scheme = "https"
	}
	q.values.Del("noredirect")
	q.values.Del("password")
	q.values.Set(secondStep, "true")
	if q.text("delegation") == "" {
		q.values.Set(ticketParam, q.tickets.issue(q.caller.Proof.Secret, q.purpose(), time.Now()))
	}
	location.RawQuery = q.values.Encode()
	if inReply {
		return q.json(object{"Location": location.String()})
	}
	q.w.Header().Set("Location", location.String())
	q.begin(http.StatusTemporaryRedirect)
	return nil
}

// log leaves out the query and the headers, which hold tokens.
func (q *request) log(err error) {
	status := statusOf(err)
	switch {
	case q.ctx.Err() != nil && q.op == "OPEN": // Hadoop hangs up at every seek
	case status == http.StatusUnauthorized:
		q.gateway.LogRefusal(q.http.RemoteAddr, q.op, err)
	case q.caller != nil && (status >= http.StatusInternalServerError || q.status != 0):
		q.gateway.Log.Warn("a request failed", "from", q.http.RemoteAddr, "user", q.caller.User, "op", q.op, "path", q.path, "error", err)
	}
}
