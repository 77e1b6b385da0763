package datanode

import (
	"bytes"
	"io"
	"math"
	"testing"
	"time"

	"dfsctl/node/disk"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

func TestSmallBlocksAreDurableAndChecked(t *testing.T) {
	c := newCluster(t, 1)
	n, data := c.nodes[0], content(5000)
	check(t, c.put(n, 1, data))
	check(t, c.put(n, 1, data))
	wantKind(t, c.put(n, 1, content(4999)), wire.Exists)
	wantKind(t, c.put(n, 2, content(wire.MaxPackedBlock+1)), wire.Invalid)
	sums := wire.Checksums(nil).Append(0, data)
	_, _, err := exchange(c.user, n, wire.PutReplica, wire.PutReplicaRequest{Block: 2, Token: c.token("alice", 2, 1), Checksums: sums}, data[1:])
	wantKind(t, err, wire.Corrupt)
	_, _, err = exchange(c.user, n, wire.PutReplica, wire.PutReplicaRequest{Block: 2, Token: c.token("alice", 2, 0), Checksums: sums}, data)
	wantKind(t, err, wire.BadToken)

	c.powerCut(n)
	c.wantContent(blockOf(1, 1, data), data, n)
	_, err = c.read(n, blockOf(2, 1, data))
	wantKind(t, err, wire.NotFound)
}

func TestAnyPrefixCanBeReadAndSummed(t *testing.T) {
	c := newCluster(t, 1)
	n, data := c.nodes[0], content(100_000)
	block := c.write(1, data, n)
	for _, length := range []int{1, wire.ChunkSize, 50_000, len(data)} {
		prefix := blockOf(1, 1, data[:length])
		c.wantContent(prefix, data[:length], n)
		if got := must(call(c.user, n, wire.BlockChecksum, c.readable(prefix))).CRC; got != wire.CRCOf(data[:length]) {
			t.Errorf("the first %d bytes sum to %08x", length, got)
		}
	}
	reply, got, err := exchange(c.user, n, wire.ReadBlock, wire.ReadBlockRequest{BlockRequest: c.readable(block), Offset: 8192, Length: 5000}, nil)
	if err != nil || !bytes.Equal(got, data[8192:13192]) || reply.Checksums.Verify(8192, got) != nil {
		t.Errorf("a read from the middle is wrong: %v", err)
	}
	_, err = c.read(n, blockOf(1, 2, data))
	wantKind(t, err, wire.Stale)
}

func TestReadsOutOfRangeAreInvalid(t *testing.T) {
	c := newCluster(t, 1)
	block := c.write(1, content(2<<20), c.nodes...)
	for _, bad := range []struct {
		offset int64
		length int
	}{{-4096, 1}, {1, 1}, {0, -1}, {0, wire.MaxPacketBytes + 1}, {2 << 20, 1}, {math.MaxInt64 - 4095, 8192}} {
		_, err := call(c.user, c.nodes[0], wire.ReadBlock, wire.ReadBlockRequest{BlockRequest: c.readable(block), Offset: bad.offset, Length: bad.length})
		wantKind(t, err, wire.Invalid)
	}
	_, err := call(c.user, c.nodes[0], wire.BlockChecksum, c.readable(wire.Block{ID: 1, Length: -1}))
	wantKind(t, err, wire.Invalid)
}

func TestEveryWayToABlockNeedsItsToken(t *testing.T) {
	c := newCluster(t, 1)
	n := c.nodes[0]
	block := c.write(1, content(100_000), n)
	good := wire.Grant{User: "alice", Blocks: wire.BlockRange{First: 1, Count: 1}, Write: 1, Length: block.Length, Expires: wire.TimeOf(time.Now().Add(time.Hour))}
	short, expired := good, good
	short.Length--
	expired.Expires = wire.TimeOf(time.Now().Add(-time.Second))
	for _, token := range []wire.Token{
		nil, c.token("bob", 1, 1), c.token("alice", 2, 1), wire.TokenKeys{wire.NewTokenKey(1)}.Sign(good),
		c.nameNode.keys.Sign(short), c.nameNode.keys.Sign(expired),
	} {
		request := wire.BlockRequest{Block: block, Token: token}
		_, err := call(c.user, n, wire.ReadBlock, wire.ReadBlockRequest{BlockRequest: request, Length: 1})
		wantKind(t, err, wire.BadToken)
		_, err = call(c.user, n, wire.BlockChecksum, request)
		wantKind(t, err, wire.BadToken)
		_, err = call(c.user, n, wire.OpenDirect, request)
		wantKind(t, err, wire.BadToken)
		_, err = call(c.user, n, wire.CopyReplica, wire.CopyReplicaRequest{BlockRequest: request, Sources: targets(n)})
		wantKind(t, err, wire.BadToken)
	}
}

func TestOnlyAWholeReplicaIsReadDirectly(t *testing.T) {
	c := newCluster(t, 0)
	n, data := c.addNode(), content(300_000)
	n.setUp = func(config *Config) { config.Disk, config.Volumes = disk.OS{}, []string{t.TempDir()} }
	c.start(n)
	offer, sums, err := exchange(c.user, n, wire.OpenDirect, c.readable(c.write(1, data, n)), nil)
	check(t, err)
	file := must(rpc.FetchDirect(t.Context(), offer))
	defer file.Close()
	if got := must(io.ReadAll(file)); !bytes.Equal(got, data) || wire.Checksums(sums).Verify(0, got) != nil {
		t.Error("the file or its checksums are wrong")
	}
	if offer := must(call(c.user, n, wire.OpenDirect, c.readable(blockOf(1, 1, data[:200_000])))); offer.Socket != "" {
		t.Error("a reader of a prefix was offered the whole file")
	}
}

func TestAReadThatFindsAFileGoneReportsIt(t *testing.T) {
	c := newCluster(t, 1)
	n := c.nodes[0]
	block := c.write(1, content(100_000), n)
	c.wantReported(block, wire.ReplicaFinished, n)
	check(t, n.disk.Remove(find(n.disk, "/a", 1)))
	if _, err := c.read(n, block); err == nil {
		t.Fatal("the read succeeded")
	}
	c.wantReported(block, wire.ReplicaGone, n)
}
