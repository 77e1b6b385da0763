package namenode

import (
	"bytes"
	"context"
	"encoding/json"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
	"unicode"

	"pgregory.net/rapid"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

var auditedUser = &rpc.Call{Caller: &rpc.Caller{Identity: wire.Identity{Name: "ann", Role: wire.RoleUser}, Host: netip.MustParseAddr("10.0.0.7")}}

func TestAnAuditLineIsOneLineOfJSONWhateverTheNameHolds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		paths := rapid.SliceOfN(rapid.StringN(1, -1, -1), 1, 4).Draw(t, "paths")
		line := appendAuditLine(nil, time.Now(), auditedUser, "concat", &wire.ConcatRequest{Target: paths[0], Sources: paths[1:]}, nil)
		var got struct{ Paths []string }
		if err := json.Unmarshal(line, &got); err != nil || !slices.Equal(got.Paths, paths) {
			t.Fatalf("%s gives %q, %v", line, got.Paths, err)
		}
		if bytes.IndexFunc(line, func(r rune) bool { return !unicode.IsPrint(r) }) != len(line)-1 {
			t.Fatalf("%q has a control character", line)
		}
	})
}

func TestAnAuditLineHasTheArgumentsButNoTokenAndIsBounded(t *testing.T) {
	const start = `{"time":"1970-01-01T00:00:01.25Z","user":"ann","role":"user","host":"10.0.0.7","call":"op","outcome":"denied",`
	for want, request := range map[string]any{
		`"paths":["/a"],"args":{"owner":"bob","mode":"0640"}}`: &wire.SetAttributesRequest{
			CallID: wire.CallID{Seq: 1}, Path: "/a", Attributes: wire.Attributes{Owner: "bob", Mode: new(wire.Mode(0o640))},
		},
		`"paths":["/a"],"args":{"action":"modify","entries":"user:bob:r--"}}`: &wire.EditACLRequest{
			Path: "/a", Action: wire.ACLModify, Entries: wire.ACL{{Name: "bob", Access: wire.MayRead}},
		},
		`"paths":["/a"],"args":{"name":"user.key"}}`:           &wire.SetXattrRequest{Path: "/a", Xattr: wire.Xattr{Name: "user.key", Value: []byte("secret")}},
		`"paths":["/a"],"args":{"protected":false,"names":0}}`: &wire.SetGuardRequest{Path: "/a", Protected: new(false), Names: new(int64(0))},
		`"paths":[],"args":{"nodes":["dn1","dn2"]}}`:           &wire.SetServiceRequest{Nodes: []wire.NodeName{"dn1", "dn2"}},
		`"paths":[],"args":{"to":"nn2"}}`:                      &wire.FailoverRequest{To: "nn2"},
		`"paths":[],"args":{"node":"dn1"}}`:                    &wire.ReportBadRequest{Token: wire.Token("secret"), Node: "dn1"},
		`"paths":[],"args":{"id":"616161616161"}}`:             &wire.IssueTokenRequest{Digest: bytes.Repeat([]byte("a"), 32)},
		`"paths":[],"args":{}}`:                                nil,
	} {
		if got := string(appendAuditLine(nil, time.UnixMilli(1250), auditedUser, "op", request, wire.Denied)); got != start+want+"\n" {
			t.Errorf("got %s, want %s", got, start+want)
		}
	}
	huge := &wire.ConcatRequest{Sources: slices.Repeat([]string{strings.Repeat("\xff", 1<<20)}, 100)}
	if line := appendAuditLine(nil, time.Now(), auditedUser, "concat", huge, nil); len(line) > 2*maxAuditLine || !json.Valid(line) {
		t.Errorf("a line of %d bytes, which is JSON: %v", len(line), json.Valid(line))
	}
}

// smallDisk takes only so many bytes.
type smallDisk struct {
	mu      sync.Mutex
	room    int
	content []byte
	writes  int
}

func (d *smallDisk) Write(p []byte) (n int, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if n = min(len(p), d.room-len(d.content)); n < len(p) {
		err = syscall.ENOSPC
	}
	d.content, d.writes = append(d.content, p[:n]...), d.writes+1
	return n, err
}

func TestAFullAuditDiskShowsInStatusAndTearsNoLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		audit, disk := new(auditor), &smallDisk{room: 100}
		log := &audit.changes
		log.out = disk
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go log.run(ctx)
		problemAfter := func(d time.Duration) string {
			time.Sleep(d)
			synctest.Wait()
			e := examination{status: new(wire.ClusterStatus)}
			if e.checkAudit(audit); len(e.status.Problems) == 0 {
				return ""
			}
			return e.status.Problems[0].Message
		}
		const added = 2000
		for i := range added {
			log.add(auditedUser, "mkdir", &wire.MkdirRequest{Path: strings.Repeat("x", 10_000)}, nil)
			if i == 0 && !strings.Contains(problemAfter(auditInterval), "no space left") {
				t.Fatal("status does not show the failure")
			}
		}
		disk.mu.Lock()
		disk.room, disk.writes = 1<<30, 0
		disk.mu.Unlock()
		if problem := problemAfter(time.Second); !strings.Contains(problem, "lacks") || problemAfter(lossShownFor) != "" {
			t.Errorf("after the disk was mended, status said %q", problem)
		}
		lines := slices.Collect(bytes.Lines(disk.content))
		if slices.ContainsFunc(lines, func(line []byte) bool { return !json.Valid(line) }) || len(lines)+int(log.lost) != added || disk.writes != 2 {
			t.Errorf("%d lines in %d writes, and %d lost; or one is torn", len(lines), disk.writes, log.lost)
		}
	})
}

func BenchmarkAudit(b *testing.B) {
	log := new(auditLog)
	request := &wire.CreateRequest{Path: "/user/ann/logs/2026/01/part-00017", Attributes: wire.Attributes{Mode: new(wire.Mode(0o644))}, Overwrite: true}
	b.ReportAllocs()
	for b.Loop() {
		if log.add(auditedUser, wire.Create.Name, request, nil); len(log.waiting) > 1<<20 {
			log.waiting = log.waiting[:0]
		}
	}
}
