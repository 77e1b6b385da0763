package hadoop

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"dfsctl/node/gateway/semantics"
	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// These tests use another project's client, which shares no code with the gateway.

func write(t testing.TB, c *hdfs.Client, path string, data []byte) {
	t.Helper()
	file, err := c.Create(path)
	check(t, err)
	_, err = file.Write(data)
	check(t, errors.Join(err, file.Close()))
}

func TestFilesComeBackAsWritten(t *testing.T) {
	s := start(t, cluster.Options{RealDisks: true, Policy: func(p *wire.Policy) { p.BlockSize = 2 * mib }})
	ann, total := s.library("ann"), 0
	for _, size := range []int{0, 1, 513, wire.MaxSmallBlock, wire.MaxSmallBlock + 1, 2 * mib, 3*mib + 77} {
		name, data := fmt.Sprint("/ann/", size), random(size)
		write(t, ann, name, data)
		got, err := ann.ReadFile(name)
		if check(t, err); !bytes.Equal(got, data) || !bytes.Equal(s.content(name), data) {
			t.Fatalf("%s differs", name)
		}
		file, err := ann.Open(name)
		check(t, err)
		for rng, i := rand.New(rand.NewPCG(1, 2)), 0; i < min(size, 5); i++ {
			offset := rng.IntN(size)
			part := make([]byte, min(rng.IntN(70_000), size-offset))
			if _, err := file.ReadAt(part, int64(offset)); err != nil && !errors.Is(err, io.EOF) || !bytes.Equal(part, data[offset:][:len(part)]) {
				t.Fatalf("%s differs at %d: %v", name, offset, err)
			}
		}
		sum, err := file.Checksum()
		check(t, errors.Join(err, file.Close()))
		want, err := semantics.New(s.admin.Client, "admin").MD5Checksum(t.Context(), name)
		if check(t, err); !bytes.HasSuffix(want.Bytes, sum) {
			t.Errorf("%s has the checksum %x, and %x over WebHDFS", name, sum, want.Bytes)
		}
		total += size
	}
	if written := s.meter.written.Load(); written != int64(total) || s.meter.open.Load() != 0 || s.meter.read.Load() < written {
		t.Errorf("metered %d of %d bytes written, %d read, and %d files open", written, total, s.meter.read.Load(), s.meter.open.Load())
	}
}

func TestACodedFileReadsAsItsCopiesDid(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 3})
	ann, data := s.library("ann"), random(mib)
	write(t, ann, "/ann/f", data)
	early, err := ann.Open("/ann/f")
	check(t, err)
	defer early.Close()
	before, err := early.Checksum() // which leaves it with tokens that know only the copies
	check(t, err)
	check(t, s.admin.SetStorage(t.Context(), "/ann", wire.StorageRule{Storage: wire.Storage{Code: wire.ErasureCode{Data: 2, Parity: 1}}, Fields: wire.StorageCode}))
	var blocks []wire.LocatedBlock
	s.Await("the copies to go", func() bool {
		_, blocks, err = s.admin.Locations(t.Context(), "/ann/f")
		return err == nil && len(blocks[0].Replicas) == 0
	})
	for _, fragment := range blocks[0].Coded.Fragments {
		if fragment.Index == 0 {
			s.Node(fragment.Node.Name).Stop()
		}
	}
	late, err := ann.Open("/ann/f")
	check(t, err)
	defer late.Close()
	for _, file := range []*hdfs.FileReader{early, late} {
		got, err := io.ReadAll(file)
		check(t, err)
		sum, err := file.Checksum()
		if check(t, err); !bytes.Equal(got, data) || !bytes.Equal(sum, before) {
			t.Fatal("the bytes or the checksum differ")
		}
	}
	if status, _ := late.Stat().Sys().(*hdfs.FileStatus); status.EcPolicy != nil {
		t.Error("the file is shown as striped")
	}
	peer := s.as("ann")
	s.Await("the summary to count fragments", func() bool {
		sum := must[just[contentSummary]](peer, "getContentSummary", pathRequest{"/ann"}).Value
		return sum.CodingPolicy == "Replicated" && sum.Space >= mib*3/2 && sum.Space < mib*8/5
	})
}

func TestAppendsShareABlock(t *testing.T) {
	s := start(t, cluster.Options{})
	ann, want := s.library("ann"), []byte("first")
	write(t, ann, "/ann/log", want)
	for _, size := range []int{1, 700, 100_000} {
		file, err := ann.Append("/ann/log")
		check(t, err)
		_, err = file.Write(random(size))
		check(t, errors.Join(err, file.Close()))
		want = append(want, random(size)...)
	}
	_, blocks, err := s.admin.Locations(t.Context(), "/ann/log")
	if check(t, err); len(blocks) != 1 || !bytes.Equal(s.content("/ann/log"), want) {
		t.Errorf("the file has %d blocks, or other bytes", len(blocks))
	}
}

func TestNamesAndAttributes(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 1})
	ann, bob := s.library("ann"), s.library("bob")
	check(t, ann.MkdirAll("/ann/a/b", 0o750))
	write(t, ann, "/ann/a/f", []byte("hello"))
	check(t, ann.Chmod("/ann/a/f", 0o640))
	when := time.Unix(1_600_000_000, 0)
	check(t, ann.Rename("/ann/a/f", "/ann/a/g"))
	_, err := ann.Truncate("/ann/a/g", 4)
	check(t, errors.Join(err, ann.Chtimes("/ann/a/g", when, when), ann.SetXAttr("/ann/a/g", "user.colour", "red")))
	listed, err := ann.ReadDir("/ann/a/")
	if check(t, err); len(listed) != 2 || !listed[0].IsDir() || listed[1].Name() != "g" || listed[1].Size() != 4 || listed[1].Mode() != 0o640 || !listed[1].ModTime().Equal(when) {
		t.Errorf("listed %v", listed)
	}
	if found, err := ann.GetXAttrs("/ann/a/g", "user.colour"); err != nil || found["user.colour"] != "red" {
		t.Errorf("the attributes are %v, %v", found, err)
	}
	snapshot, err := ann.CreateSnapshot("/ann/a", "monday")
	check(t, errors.Join(err, ann.Remove("/ann/a/g")))
	if old, err := ann.ReadFile(snapshot + "/g"); err != nil || string(old) != "hell" {
		t.Errorf("the snapshot has %q, %v", old, err)
	}
	check(t, ann.DeleteSnapshot("/ann/a", "monday"))
	if sum, err := ann.GetContentSummary("/ann"); err != nil || sum.DirectoryCount() != 3 || sum.FileCount() != 0 || sum.NameQuota() != -1 {
		t.Errorf("the summary is %+v, %v", sum, err)
	}
	if space, err := ann.StatFs(); err != nil || space.Capacity == 0 {
		t.Errorf("the space is %+v, %v", space, err)
	}
	_, absent := ann.Stat("/ann/a/g")
	_, taken := ann.CreateFile("/ann/a/b", 1, mib, 0o644)
	_, closed := bob.ReadDir("/ann/a/b")
	for got, want := range map[error]error{absent: fs.ErrNotExist, taken: fs.ErrExist, closed: fs.ErrPermission, bob.Mkdir("/ann/his", 0o755): fs.ErrPermission} {
		if !errors.Is(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestAWriterRidesThroughAFailoverAndADeadDataNode(t *testing.T) {
	s := start(t, cluster.Options{Standbys: 2})
	ann, data := s.library("ann"), random(900_000)
	file, err := ann.Create("/ann/f")
	check(t, err)
	for i, fault := range []func(){func() {}, s.DataNodes[0].Kill, s.Active().Kill} {
		fault()
		_, err = file.Write(data[i*300_000:][:300_000])
		check(t, errors.Join(err, file.Sync()))
	}
	check(t, file.Close())
	if got, err := ann.ReadFile("/ann/f"); err != nil || !bytes.Equal(got, data) {
		t.Errorf("the file differs: %v", err)
	}
}

func BenchmarkSmallFiles(b *testing.B) {
	s := start(b, cluster.Options{})
	ann, data := s.library("ann"), random(4096)
	_, err := s.admin.Put(b.Context(), "/ann/f", bytes.NewReader(data), client.CreateOptions{})
	check(b, err)
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		write(b, ann, fmt.Sprint("/ann/", i), data)
		_, err := ann.ReadFile("/ann/f")
		check(b, err)
	}
}
