package semantics_test

import (
	"io"
	"strings"
	"testing"

	"dfsctl/node/gateway/semantics"
	"dfsctl/test/cluster"
	"dfsctl/wire"
)

// test/webhdfs tries the calls that WebHDFS makes. These are the others.

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantThrown(t *testing.T, err error, class semantics.Class, start string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want %s", class)
	}
	if e := semantics.ExceptionOf(err); e.Class != class || !strings.HasPrefix(e.Message, start) {
		t.Errorf("got %s: %s, want %s: %s", e.Class, e.Message, class, start)
	}
}

func TestStreamsAndTheirLeases(t *testing.T) {
	c, ctx := cluster.Start(t, cluster.Options{DataNodes: 1}), t.Context()
	fs, rival := semantics.New(c.Client().Client, "admin"), semantics.New(c.Client().Client, "admin")
	_, err := fs.Create(ctx, "/d/log", semantics.CreateOptions{NoParents: true})
	wantThrown(t, err, semantics.FileNotFound, "File does not exist: /d/log")
	wantThrown(t, fs.Mkdirs(ctx, "/d/e", semantics.NewMode{}, false), semantics.FileNotFound, "File does not exist")
	for range 2 {
		check(t, fs.Mkdirs(ctx, "/d", semantics.NewMode{}, false))
	}

	log, err := fs.Create(ctx, "/d/log", semantics.CreateOptions{NoParents: true})
	check(t, err)
	defer log.Abort()
	_, err = io.WriteString(log, "123456789")
	check(t, err)
	check(t, log.Sync())
	_, err = rival.Create(ctx, "/d/log", semantics.CreateOptions{})
	wantThrown(t, err, semantics.FileAlreadyExists, "/d/log already exists")
	_, err = rival.Append(ctx, "/d/log")
	wantThrown(t, err, semantics.AlreadyBeingCreated, "")
	if closed, err := rival.IsClosed(ctx, "/d/log"); closed || err != nil {
		t.Errorf("a file that is being written is closed: %v, %v", closed, err)
	}
	check(t, rival.RecoverLease(ctx, "/d/log"))
	wantThrown(t, log.Close(), semantics.LeaseExpired, "")
	wantThrown(t, rival.RecoverLease(ctx, "/d"), semantics.FileNotFound, "Path is not a file: /d")

	attempt, err := fs.Append(ctx, "/d/log")
	check(t, err)
	defer attempt.Abort()
	again, err := rival.Create(ctx, "/d/log", semantics.CreateOptions{Overwrite: true})
	check(t, err)
	check(t, again.Close())
	wantThrown(t, attempt.Close(), semantics.LeaseExpired, "")

	_, err = c.Client().EnterSafeMode(ctx)
	check(t, err)
	if on, err := fs.InSafeMode(ctx); !on || err != nil {
		t.Errorf("safe mode: %v, %v", on, err)
	}
}

func TestExceptionsKeepTheirKindAndTheirReason(t *testing.T) {
	for _, c := range []struct {
		err   error
		class semantics.Class
		words string
	}{
		{wire.NotFound.Errorf("its directory was moved").At("/a"), semantics.FileNotFound, "File does not exist: /a (its directory was moved)"},
		{wire.Denied.At("/a"), semantics.AccessControl, `Permission denied, inode="/a"`},
		{wire.SafeMode.Errorf("why"), semantics.SafeMode, "Name node is in safe mode. why"},
		{wire.Overloaded.Errorf("why"), semantics.Retriable, "why"},
		{wire.NoAnswer.Errorf("why"), semantics.IO, "why"},
	} {
		wantThrown(t, c.err, c.class, c.words)
		if got := wire.KindOf(semantics.ExceptionOf(c.err)); got != wire.KindOf(c.err) {
			t.Errorf("%v has become %s", c.err, got)
		}
	}
}
