package hadoop

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

func TestOnlyATokenGetsIn(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 1})
	named := s.dial()
	named.send([]byte{'h', 'r', 'p', 'c', rpcVersion, 0, 0})
	_, err := call[empty](named, "getFileInfo", pathRequest{"/"})
	if expectClass(t, err, "AccessControlException"); !strings.Contains(err.Error(), "token issue USER --hadoop-conf") {
		t.Errorf("the refusal has no advice: %v", err)
	}
	hasty := s.dial()
	hasty.challenge()
	fails(hasty, "getFileInfo", pathRequest{"/"}, "AccessControlException")

	const invalid = "SecretManager$InvalidToken"
	sound, id := s.issue("ann")
	guesser := s.dial()
	expectClass(t, guesser.answer(&hdfs.Token{Identifier: sound.Identifier, Password: []byte("guess")}, guesser.challenge()), invalid)
	replayer := s.dial()
	replayer.challenge()
	expectClass(t, replayer.answer(sound, s.dial().challenge()), invalid)

	// The identifier's owner counts for nothing.
	posing := s.login(&hdfs.Token{Identifier: bytes.Replace(sound.Identifier, []byte("\x03ann"), []byte("\x05admin"), 1), Password: sound.Password})
	fails(posing, "mkdirs", mkdirsRequest{Path: "/top"}, "AccessControlException")

	check(t, s.admin.RevokeToken(t.Context(), id))
	if _, err := call[empty](posing, "getFileInfo", pathRequest{"/"}); err == nil {
		t.Error("a revoked token still works on its connection")
	}
	late := s.dial()
	expectClass(t, late.answer(sound, late.challenge()), invalid)
}

func TestBlocksNeedTheirTokens(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 1})
	data := random(mib + 10)
	_, err := s.admin.Put(t.Context(), "/ann/f", bytes.NewReader(data), client.CreateOptions{})
	check(t, err)
	loaded, id := s.issue("ann")
	ann := s.login(loaded)
	blocks := must[just[locatedBlocks]](ann, "getBlockLocations", locateRequest{"/ann/f", 0, 2 * mib}).Value.Blocks
	written := must[just[locatedBlock]](ann, "addBlock", addBlockRequest{writerName, ann.create("/ann/g")}).Value
	damaged := blocks[0].Token
	damaged.Password = append(slices.Clone(damaged.Password[1:]), 0)
	for _, wrong := range []token{{}, damaged, blocks[1].Token} {
		for _, reply := range []transferReply{
			transfer(s.dial(), opReadBlock, readRequest{Header: operationHeader{blockHeader{blocks[0].Block, wrong}}, Length: 1}),
			transfer(s.dial(), opBlockChecksum, checksumRequest{Header: blockHeader{blocks[0].Block, wrong}}),
			transfer(s.dial(), opWriteBlock, writeRequest{operationHeader{blockHeader{written.Block, wrong}}, nil, stageCreate, hadoopChunks}),
		} {
			if reply.Status != transferBadToken {
				t.Errorf("got %+v for a wrong token", reply)
			}
		}
	}
	if reply := transfer(s.dial(), opReadBlock, readRequest{Header: headerOf(&blocks[1]), Offset: 5, Length: 6}); reply.Status != transferFailed {
		t.Errorf("got %+v for a read past the end", reply)
	}

	// One connection serves several requests, with or without a reader's status between them.
	kept := s.dial()
	for _, status := range [][]byte{nil, {2, 8, 6}} {
		reply := transfer(kept, opReadBlock, readRequest{Header: headerOf(&blocks[0]), Offset: 1000, Length: 100})
		first, err := readPacket(kept.in, reply.Read.Chunking)
		check(t, err)
		last, err := readPacket(kept.in, reply.Read.Chunking)
		if check(t, err); reply.Read.Offset != 512 || !bytes.Equal(first.data, data[512:1536]) || !last.Last {
			t.Errorf("got %d bytes at %d", len(first.data), reply.Read.Offset)
		}
		kept.send(status)
	}
	composite := checksumRequest{headerOf(&blocks[0]).Base, checksumOptions{Kind: compositeCRC}}
	if sum := transfer(kept, opBlockChecksum, composite).Checksum; wire.CRC(binary.BigEndian.Uint32(sum.Checksum)) != wire.CRCOf(data[:mib]) {
		t.Errorf("the composite checksum is %x", sum.Checksum)
	}

	check(t, s.admin.RevokeToken(t.Context(), id))
	s.Await("the block token to end with the access token", func() bool {
		p := s.dial()
		defer p.Close()
		return transfer(p, opReadBlock, readRequest{Header: headerOf(&blocks[0]), Length: 1}).Status == transferBadToken
	})
}

func TestLocationsNameTheDataNodesAndLeadToTheGateway(t *testing.T) {
	s := &server{ip: "127.0.0.1", port: 9000}
	shown := s.describeBlocks(&wire.FileStatus{Size: 1, Open: true}, []wire.LocatedBlock{{Replicas: []wire.Node{{Name: "dn7", Address: "h7.example.com:9866", Rack: "/r2"}}}})
	want := dataNode{dataNodeID{IP: "127.0.0.1", Host: "h7.example.com", UUID: own, TransferPort: 9000, IPCPort: 9000}, "/r2"}
	if b := shown.Blocks[0]; !slices.Equal(b.Nodes, []dataNode{want}) || len(b.StorageIDs) != 1 || len(b.StorageTypes) != 1 || !shown.LastIsComplete {
		t.Errorf("got %+v", shown)
	}
}

func TestListingsLocateWhatMayBeRead(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 1})
	for name, mode := range map[string]wire.Mode{"/ann/closed": 0o600, "/ann/open": 0o644} {
		_, err := s.admin.Put(t.Context(), name, strings.NewReader("x"), client.CreateOptions{Attributes: wire.Attributes{Mode: &mode}})
		check(t, err)
	}
	ann := s.as("ann")
	entries := must[just[listing]](ann, "getListing", listRequest{Path: "/ann", Located: true}).Value.Entries
	if len(entries[0].Locations.Blocks) != 0 || len(entries[1].Locations.Blocks) != 1 || entries[1].Name != "open" {
		t.Errorf("got %+v", entries)
	}
	if absent := must[just[*listing]](ann, "getListing", listRequest{Path: "/absent"}); absent.Value != nil {
		t.Errorf("got %+v for what is not there", absent.Value)
	}
}

func TestBadCallsAreRefusedAndTheConnectionGoesOn(t *testing.T) {
	s := start(t, cluster.Options{DataNodes: 1})
	ann := s.as("ann")
	fails(ann, "rollingUpgrade", empty{}, "RpcNoSuchMethodException")
	fails(ann, "setPermission", pathRequest{"/ann"}, "IllegalArgumentException")
	for _, bad := range []path{"", "ann", "@1/ann", "//", "/ann//", "/ann/../x"} {
		fails(ann, "delete", deleteRequest{bad, true}, "IllegalArgumentException")
	}
	fails(ann, "create", createRequest{Path: "/ann/absent", Flags: overwriteFlag}, "FileNotFoundException")
	fails(ann, "getBlockLocations", locateRequest{Path: "/ann/absent"}, "FileNotFoundException")
	fails(ann, "setSafeMode", just[int32]{2}, "AccessControlException")
	if must[just[bool]](ann, "setSafeMode", just[int32]{3}).Value {
		t.Error("the cluster is said to be in safe mode")
	}
	ann.send(binary.BigEndian.AppendUint32(nil, maxCallBytes+1))
	_, err := receive[empty](ann)
	expectClass(t, err, "IllegalArgumentException")
}

func TestStrangersMakeWay(t *testing.T) {
	s := &server{room: 2}
	var conns [3]*conn
	for i := range conns {
		end, _ := net.Pipe()
		if conns[i] = (&conn{Conn: end, server: s}); !s.admit(conns[i]) {
			t.Fatalf("connection %d was refused", i)
		}
		conns[0].proved()
	}
	for i, c := range conns {
		if closed := c.SetDeadline(time.Time{}) != nil; closed != (i == 1) {
			t.Errorf("connection %d is closed: %v", i, closed)
		}
	}
	conns[2].proved()
	conns[0].unproved()
	if end, _ := net.Pipe(); !s.admit(&conn{Conn: end, server: s}) || conns[0].SetDeadline(time.Time{}) == nil {
		t.Error("a connection whose block has ended did not make way")
	}
}

func TestACallCostsItsSizeWithinBounds(t *testing.T) {
	for size, want := range map[uint32]int64{0: leastCallCost, 100_000: 100_000, 1 << 31: maxCallBytes} {
		if got := costOfNext(bufio.NewReader(bytes.NewReader(binary.BigEndian.AppendUint32(nil, size)))); got != want {
			t.Errorf("a call of %d bytes costs %d", size, got)
		}
	}
}

func TestCallsGiveTheirBudgetBack(t *testing.T) {
	ann := start(t, cluster.Options{DataNodes: 1}).as("ann")
	const pingCallID, moreThanFit = -4, userBudget/leastCallCost + 1
	ann.send(bytes.Repeat(frameOf(pingCallID, nil), moreThanFit))
	for range moreThanFit {
		must[empty](ann, "msync", empty{})
	}
}
