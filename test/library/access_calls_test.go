package library

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"dfsctl/node/namenode"
	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
	"dfsctl/wire/rpc"
)

type rule struct {
	name    string
	allowed who
	nodes   func(*cluster.Cluster) []wire.Endpoint
	try     func(context.Context, *scene, wire.Endpoint) (reply any, err error)
	// refusal is a further kind of error that counts as one.
	refusal          wire.Kind
	mayFail, audited bool
}

func allow[Request, Reply any](op wire.Op[Request, Reply], allowed who, fill func(*scene, *Request)) rule {
	return rule{name: op.Name, allowed: allowed, nodes: theNameNode, try: func(ctx context.Context, s *scene, node wire.Endpoint) (any, error) {
		conn, err := s.caller.pool.Conn(ctx, node)
		if err != nil {
			return nil, err
		}
		request := new(Request)
		if fill != nil {
			fill(s, request)
		}
		send := func() (any, error) {
			if change, ok := any(request).(wire.Change); ok {
				*change.Call() = s.caller.nextCall()
			}
			reply, payload, err := rpc.Exchange(ctx, conn, op, request, nil)
			return []any{reply, payload.Bytes()}, err
		}
		if s.detour != nil {
			return nil, s.sendThroughLinks(ctx, conn, request, op.Changes() && !op.ReadsFiles, send)
		}
		return send()
	}}
}

func (r rule) to(nodes func(*cluster.Cluster) []wire.Endpoint) rule { r.nodes = nodes; return r }
func (r rule) refusedAs(kind wire.Kind) rule                        { r.refusal = kind; return r }
func (r rule) failing() rule                                        { r.mayFail = true; return r }
func (r rule) changes() rule                                        { r.audited = true; return r }

func endpointOf(n *cluster.Node, role wire.Role) []wire.Endpoint {
	return []wire.Endpoint{{Address: n.Address, Role: role, Name: n.Name}}
}

func theNameNode(c *cluster.Cluster) []wire.Endpoint {
	return endpointOf(c.NameNode, wire.RoleNameNode)
}

func everyMember(c *cluster.Cluster) []wire.Endpoint {
	return append(theNameNode(c), endpointOf(c.Node("jn1"), wire.RoleJournalNode)...)
}

func everyDataNode(c *cluster.Cluster) []wire.Endpoint {
	return endpointOf(c.DataNodes[0], wire.RoleDataNode)
}

func everyNode(c *cluster.Cluster) []wire.Endpoint {
	return append(everyMember(c), everyDataNode(c)...)
}

// caller makes calls without the library, which would retry some and hold others back.
type caller struct {
	wire.Identity
	who  who
	pool *rpc.Pool
	last wire.CallID
}

func (c *caller) nextCall() wire.CallID {
	c.last.Seq++
	return c.last
}

func newPool(t testing.TB, credentials *wire.Credentials) *rpc.Pool {
	pool := rpc.NewPool(credentials, nil)
	t.Cleanup(pool.Close)
	return pool
}

func as(credentials *wire.Credentials) func(*client.Config) {
	return func(config *client.Config) { config.Credentials = credentials }
}

func person(c *cluster.Cluster, name string, groups ...string) *wire.Credentials {
	return c.Credentials(wire.Identity{Name: name, Role: wire.RoleUser, Groups: groups})
}

func (u user) revoke(name string) {
	u.t.Helper()
	_, err := client.Change(u.ctx, u.Client.Client, wire.Revoke, &wire.RevokeRequest{Revocation: wire.Revocation{Name: name}})
	check(u.t, err)
}

// scene is ann's directory, and her things in it.
type scene struct {
	*cluster.Cluster
	t         *testing.T
	ann       *caller
	caller    *caller
	session   wire.SessionID // ann's
	dir, file string
	fileMode  wire.Mode
	// detour, if set, returns a path with a link that leads to the one given, or "" if it has none.
	detour func(wire.PathUse) string
}

func annCalls[Request, Reply any](s *scene, op wire.Op[Request, Reply], request *Request) Reply {
	s.t.Helper()
	if change, ok := any(request).(wire.Change); ok {
		*change.Call() = s.ann.nextCall()
	}
	conn, err := s.ann.pool.Conn(s.t.Context(), theNameNode(s.Cluster)[0])
	check(s.t, err)
	reply, err := rpc.Invoke(s.t.Context(), conn, op, request)
	check(s.t, err)
	return reply
}

func (s *scene) create(kind wire.CreateKind) (string, wire.FileID) {
	request := &wire.CreateRequest{Path: s.unused(), Kind: kind, Attributes: wire.Attributes{Mode: &s.fileMode}}
	return request.Path, annCalls(s, wire.Create, request).ID
}

func (s *scene) openFile() (string, wire.FileID) { return s.create(wire.CreateStream) }

func (s *scene) spare() string {
	path, _ := s.create(wire.CreateWhole)
	return path
}

func (s *scene) trashed() string {
	path := s.spare()
	annCalls(s, wire.Delete, &wire.DeleteRequest{Path: path})
	return path
}

func (s *scene) snapshot() string {
	name := s.name()
	annCalls(s, wire.CreateSnapshot, &wire.SnapshotRequest{Path: s.dir + "/sub", Name: name})
	return name
}

func (s *scene) located() wire.LocatedBlock {
	return annCalls(s, wire.Locate, &wire.LocateRequest{Path: s.file}).Blocks[0]
}

func (s *scene) blockRequest() wire.BlockRequest {
	located := s.located()
	return wire.BlockRequest{Block: located.Block, Token: located.Token}
}

func (s *scene) allocation() *wire.AllocateRequest {
	return &wire.AllocateRequest{Session: s.session, Blocks: annCalls(s, wire.Reserve, &wire.ReserveRequest{Count: 1}), Size: 1, Replication: 1}
}

func (s *scene) writeToken() (wire.BlockID, wire.Token) {
	request := s.allocation()
	return request.Blocks.First, annCalls(s, wire.Allocate, request).Token
}

func (s *scene) newCaller(who who, credentials *wire.Credentials) *caller {
	c := &caller{Identity: credentials.Identity, who: who, pool: newPool(s.t, credentials)}
	if who&(users|revoked) != 0 {
		conn, err := c.pool.Conn(s.t.Context(), theNameNode(s.Cluster)[0])
		check(s.t, err)
		opened, err := rpc.Invoke(s.t.Context(), conn, wire.OpenSession, &wire.OpenSessionRequest{})
		check(s.t, err)
		c.last.Session = opened.Session
	}
	return c
}

// foreignCredentials trust the cluster, so that it is the cluster that must refuse them.
func foreignCredentials(t *testing.T, c *cluster.Cluster) *wire.Credentials {
	other, err := wire.NewAuthority(time.Now())
	check(t, err)
	files, err := other.Issue(wire.Identity{Name: "admin", Role: wire.RoleAdmin}, time.Now())
	check(t, err)
	files.Authority = c.Authority.Certificate
	credentials, err := files.Parse()
	check(t, err)
	return credentials
}

func newScene(t *testing.T, acls bool) (*scene, []*caller) {
	c, admin := start(t, cluster.Options{DataNodes: 1, JournalNodes: 1, RealDisks: true, Policy: func(p *wire.Policy) { p.Replication = 1 }})
	s := &scene{Cluster: c, t: t, dir: "/ann", file: "/ann/file", fileMode: 0o640}
	for path, mode := range map[string]wire.Mode{s.dir: 0o750, s.dir + "/sub": 0o750, sceneTrees: 0o750, "/open": 0o777, "/open" + s.dir: 0o777} {
		check(t, admin.MkdirAll(admin.ctx, path, mode))
		check(t, admin.SetAttributes(admin.ctx, path, wire.Attributes{Owner: "ann", Group: "dev", Mode: &mode}))
	}
	if acls {
		for _, dir := range []string{s.dir, s.dir + "/sub", sceneTrees} {
			admin.setfacl(dir, sceneACL)
		}
		s.fileMode = 0o660
	}
	admin.putWith(s.file, random(100*kib), client.CreateOptions{Attributes: wire.Attributes{Owner: "ann", Mode: &s.fileMode}})
	callers := []*caller{s.newCaller(owner, person(c, "ann", "dev")), s.newCaller(foreigner, foreignCredentials(t, c))}
	for who, identity := range map[who]wire.Identity{
		member: {Name: "bob", Role: wire.RoleUser, Groups: []string{"dev"}}, stranger: {Name: "eve", Role: wire.RoleUser},
		administrator: {Name: "root", Role: wire.RoleAdmin}, revoked: {Name: "former", Role: wire.RoleAdmin},
		monitor: {Name: "nagios", Role: wire.RoleMonitor}, gateway: {Name: "gw9", Role: wire.RoleGateway},
		dataNode: {Name: "dn9", Role: wire.RoleDataNode}, journalNode: {Name: "jn9", Role: wire.RoleJournalNode}, nameNode: {Name: "nn9", Role: wire.RoleNameNode},
	} {
		callers = append(callers, s.newCaller(who, c.Credentials(identity)))
	}
	for who, identity := range aclCallers {
		if acls {
			callers = append(callers, s.newCaller(who, c.Credentials(identity)))
		}
	}
	s.ann, s.session = callers[0], callers[0].last.Session

	former := callers[slices.IndexFunc(callers, func(c *caller) bool { return c.who == revoked })]
	admin.revoke(former.Name)
	for _, node := range everyNode(c) {
		c.Await("the revocation to reach "+node.String(), func() bool {
			_, err := former.pool.Conn(t.Context(), node)
			return wire.KindOf(err) == wire.Unauthenticated
		})
	}
	return s, callers
}

// tokenSecret returns the key that the cluster signs with, as a DataNode is told it.
func (s *scene) tokenSecret() []byte {
	conn, err := newPool(s.t, s.Credentials(wire.Identity{Name: "dn8", Role: wire.RoleDataNode})).Conn(s.t.Context(), theNameNode(s.Cluster)[0])
	check(s.t, err)
	reply, err := rpc.Invoke(s.t.Context(), conn, wire.Register, &wire.RegisterRequest{Cluster: s.Status().Cluster, Address: s.DataNodes[0].Address, Rack: "/rack1"})
	check(s.t, err)
	return reply.Settings.Keys[0].Secret
}

type auditLine struct {
	User, Host, Call, Outcome string
	Paths                     []string
}

func readAudit(t *testing.T, n *cluster.Node) (lines []auditLine) {
	content, err := os.ReadFile(filepath.Join(n.Dir, namenode.AuditFile))
	check(t, err)
	for text := range bytes.Lines(content) {
		var line auditLine
		check(t, json.Unmarshal(text, &line))
		lines = append(lines, line)
	}
	return lines
}

func TestEveryCallAsEveryCaller(t *testing.T) { tryEveryCall(t, false, rules) }

func TestEveryCallAsEveryCallerUnderACLs(t *testing.T) {
	tryEveryCall(t, true, append(slices.Concat(aclRules...), rules...))
}

func tryEveryCall(t *testing.T, acls bool, rules []rule) {
	s, callers := newScene(t, acls)
	type event struct{ user, call, outcome string }
	toAudit := map[event]bool{{"former", rpc.Connect, string(wire.Unauthenticated)}: true}
	var seenByUsers []any
	for i, r := range rules {
		for _, node := range r.nodes(s.Cluster) {
			for _, s.caller = range callers {
				ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
				reply, err := r.try(ctx, s, node)
				cancel()
				kind, allowed := wire.KindOf(err), r.allowed&s.caller.who != 0
				refused := err != nil && slices.Contains([]wire.Kind{wire.Denied, wire.Unauthenticated, wire.BadToken, r.refusal}, kind)
				if refused == allowed || allowed && err != nil && !r.mayFail || s.caller.who&(revoked|foreigner) != 0 && kind != wire.Unauthenticated {
					t.Errorf("rule %d, %s to %s as %s, allowed %v: got %v (%s)", i, r.name, node.Name, s.caller.Name, allowed, err, string(kind))
				}
				if s.caller.who&(watchers|gateway) != 0 {
					seenByUsers = append(seenByUsers, reply, wire.AsError(err))
				}
				if node.Name == "nn1" && r.name != "raft" && s.caller.who&(watchers|gateway|dataNode) != 0 {
					e := event{s.caller.Name, r.name, string(kind)}
					if err == nil {
						e.outcome = "ok"
					}
					toAudit[e] = r.audited || kind == wire.Denied || kind == wire.BadToken
				}
			}
		}
	}
	for _, node := range everyNode(s.Cluster) {
		wantRefusedWithoutCertificate(t, node)
	}
	replies, err := wire.Marshal(seenByUsers)
	if check(t, err); bytes.Contains(replies, s.tokenSecret()) {
		t.Error("a reply to a user holds the key that signs tokens")
	}

	s.NameNode.Stop()
	logged := map[event]bool{}
	for _, line := range readAudit(t, s.NameNode) {
		logged[event{line.User, line.Call, line.Outcome}] = true
	}
	for e, want := range toAudit {
		if logged[e] != want {
			t.Errorf("the audit log has %v: %v", e, logged[e])
		}
	}
}

// wantRefusedWithoutCertificate shows that nobody gets as far as any call.
func wantRefusedWithoutCertificate(t *testing.T, node wire.Endpoint) {
	conn, err := tls.Dial("tcp", node.Address, &tls.Config{InsecureSkipVerify: true})
	check(t, err)
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(5 * time.Second))
	_, _ = conn.Write(frameOf(t, map[string]int{"version": rpc.Version})) // it may have hung up already
	if answer, err := io.ReadAll(conn); len(answer) > 0 || os.IsTimeout(err) {
		t.Errorf("%v answered a caller without a certificate with %q, %v", node, answer, err)
	}
}

func TestEveryCallHasARule(t *testing.T) {
	files, err := filepath.Glob("../../wire/op*.go")
	check(t, err)
	calls := 0
	for _, file := range files {
		source, err := parser.ParseFile(token.NewFileSet(), file, nil, 0)
		check(t, err)
		for node := range ast.Preorder(source) {
			literal, ok := node.(*ast.CompositeLit)
			if !ok {
				continue
			}
			if generic, ok := literal.Type.(*ast.IndexListExpr); ok && generic.X.(*ast.Ident).Name == "Op" {
				name, err := strconv.Unquote(literal.Elts[0].(*ast.KeyValueExpr).Value.(*ast.BasicLit).Value)
				if check(t, err); !slices.ContainsFunc(rules, func(r rule) bool { return r.name == name }) {
					t.Errorf("the call %s, in %s, has no row in rules", name, file)
				}
				calls++
			}
		}
	}
	if calls < len(rules)/2 {
		t.Errorf("the search of the source found only %d calls", calls)
	}
}
