package library

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/sync/errgroup"

	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func TestFSBehavesAsTheStandardLibraryExpects(t *testing.T) {
	_, u := start(t, cluster.Options{})
	names := []string{"empty", "a/small", "a/b/deep", "a.b/é [x]*"}
	for i, size := range []int{0, 10, 100, 1} {
		u.put("/top/"+names[i], random(size))
	}
	check(t, u.Mkdir(u.ctx, "/top/void", 0o777|wire.Sticky))
	check(t, fstest.TestFS(u.FS(u.ctx, "/top"), append(names, "void")...))
	check(t, fstest.TestFS(u.FS(u.ctx, "/"), "top/a/small"))

	data := random(2*mib + 5)
	u.put("/blocks", data)
	got, err := fs.ReadFile(u.FS(u.ctx, "/"), "blocks")
	check(t, err)
	sameBytes(t, "ReadFile", got, data)
	info, err := fs.Stat(u.FS(u.ctx, "/top"), "void")
	check(t, err)
	if info.Mode() != fs.ModeDir|fs.ModeSticky|0o777 || info.Sys().(wire.FileStatus).Owner != "admin" {
		t.Errorf("got %v and %+v", info.Mode(), info.Sys())
	}
}

func TestFSReadsADirectoryOfSeveralPages(t *testing.T) {
	_, u := start(t, cluster.Options{DataNodes: 1})
	var making errgroup.Group
	making.SetLimit(128)
	for i := range wire.MaxPage + 10 {
		making.Go(func() error { return u.Mkdir(u.ctx, fmt.Sprintf("/%05d", i), 0o755) })
	}
	check(t, making.Wait())
	dir, err := u.FS(u.ctx, "/").Open(".")
	check(t, err)
	defer dir.Close()
	count := 0
	for err == nil {
		var entries []fs.DirEntry
		entries, err = dir.(fs.ReadDirFile).ReadDir(1000)
		for _, entry := range entries {
			if entry.Name() != fmt.Sprintf("%05d", count) {
				t.Fatalf("entry %d is %s", count, entry.Name())
			}
			count++
		}
	}
	if !errors.Is(err, io.EOF) || count != wire.MaxPage+10 {
		t.Errorf("got %d entries, then %v", count, err)
	}
}

func TestErrorsMatchTheStandardOnes(t *testing.T) {
	c, u := start(t, cluster.Options{DataNodes: 1})
	u.put("/private/file", nil)
	check(t, u.SetAttributes(u.ctx, "/private", wire.Attributes{Mode: new(wire.Mode(0o700))}))
	stranger := c.Client(func(config *client.Config) {
		config.Credentials = c.Credentials(wire.Identity{Name: "ann", Role: wire.RoleUser})
	})
	files := u.FS(u.ctx, "/")
	file, err := files.Open("private/file")
	check(t, errors.Join(err, file.Close()))
	dir, err := files.Open("private")
	check(t, errors.Join(err, dir.Close()))
	writer, err := u.Create(u.ctx, "/written", client.CreateOptions{})
	check(t, errors.Join(err, writer.Close()))
	gone := c.Client()
	check(t, gone.Close())

	for want, errs := range map[error][]error{
		fs.ErrNotExist:   {failure(files.Open("missing")), failure(files.ReadDir("missing")), failure(u.Stat(u.ctx, "/missing"))},
		fs.ErrExist:      {u.Mkdir(u.ctx, "/private", 0o755), failure(u.Put(u.ctx, "/written", strings.NewReader(""), client.CreateOptions{}))},
		fs.ErrPermission: {failure(stranger.FS(u.ctx, "/").ReadFile("private/file")), stranger.Mkdir(u.ctx, "/mine", 0o755)},
		fs.ErrInvalid:    {failure(files.Open("/private")), failure(files.Sub("..")), failure(u.Stat(u.ctx, "relative"))},
		fs.ErrClosed: {
			failure(file.Read(make([]byte, 1))), failure(file.Stat()), failure(file.(io.Seeker).Seek(0, 0)), file.Close(),
			failure(dir.(fs.ReadDirFile).ReadDir(1)), failure(writer.Write([]byte("x"))), failure(gone.Stat(u.ctx, "/")),
		},
	} {
		for i, err := range errs {
			if !errors.Is(err, want) {
				t.Errorf("case %d of %q: got %v", i, want, err)
			}
		}
	}
	_, err = files.Stat("missing")
	if _, ok := errors.AsType[*fs.PathError](err); !ok || err.Error() != "stat missing: No such file or directory" || wire.KindOf(err) != wire.NotFound {
		t.Errorf("got %#v", err)
	}
}

func failure[T any](_ T, err error) error { return err }

func TestAStageThatLostItsFilesIsNotPublished(t *testing.T) {
	_, u := start(t, cluster.Options{DataNodes: 1, Level: wire.Level1})
	stage, err := u.Stage(u.ctx, "/in/day")
	check(t, err)
	defer stage.Close()
	u.put(stage.Path()+"/first", nil)
	_, err = u.Delete(u.ctx, "/in", client.DeleteOptions{Recursive: true})
	check(t, err)
	u.put(stage.Path()+"/second", nil)
	wantError(t, stage.Publish(u.ctx), wire.LeaseLost, "/in/day")
}

func TestAStageIsNotPublishedWhereItsParentHasGone(t *testing.T) {
	_, u := start(t, cluster.Options{DataNodes: 1})
	stage, err := u.Stage(u.ctx, "/in/day")
	check(t, err)
	defer stage.Close()
	u.put(stage.Path()+"/first", nil)
	_, err = u.Delete(u.ctx, "/in", client.DeleteOptions{})
	check(t, err)
	wantError(t, stage.Publish(u.ctx), wire.NotFound, "/in/day")
	check(t, u.Mkdir(u.ctx, "/in", 0o700))
	check(t, stage.Publish(u.ctx))
	u.stat("/in/day/first")
}
