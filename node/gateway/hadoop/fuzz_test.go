package hadoop

import (
	"bufio"
	"bytes"
	"reflect"
	"testing"

	"dfsctl/node/gateway/hadoop/protobuf"
)

// survives checks that a message that parses means the same once it is written again.
func survives[Message any](t *testing.T, b []byte) {
	var first, second Message
	if protobuf.Parse(b, &first) != nil {
		return
	}
	written := protobuf.Append(nil, &first)
	if err := protobuf.Parse(written, &second); err != nil || !bytes.Equal(protobuf.Append(nil, &second), written) {
		t.Fatalf("%v became %+v and then %+v: %v", reflect.TypeFor[Message](), first, second, err)
	}
}

func FuzzMessages(f *testing.F) {
	f.Add(protobuf.Append(nil, &createRequest{Path: "/a", Client: "c", Unmasked: &permission{0o666}}))
	f.Add(protobuf.Append(nil, &aclRequest{"/a", []aclEntry{{Name: "ann"}, {Default: true}}}))
	f.Add(protobuf.Append(nil, &readRequest{Offset: 1 << 40, Checksums: new(false)}))
	f.Add(protobuf.Append(nil, &packetHeader{Seqno: -1, Length: -1}))
	f.Add(protobuf.Append(nil, &saslMessage{Token: []byte("t"), Auths: []saslAuth{{Protocol: new("")}}}))
	f.Fuzz(func(t *testing.T, b []byte) {
		for _, try := range []func(*testing.T, []byte){
			survives[requestHeader], survives[saslMessage], survives[createRequest], survives[aclRequest], survives[concatRequest],
			survives[xattrsRequest], survives[completeRequest], survives[readRequest], survives[writeRequest], survives[checksumRequest], survives[packetHeader],
		} {
			try(t, b)
		}
	})
}

func FuzzStreams(f *testing.F) {
	data := random(700)
	f.Add(append(appendPacketStart(nil, packetHeader{Offset: 512}, hadoopChunks, data), data...), int32(castagnoliCRC32), int32(512))
	f.Add(frameOf(7, []byte("rest")), int32(noChecksum), int32(0))
	f.Add([]byte{2, 8, 6, 0, transferVersion, opReadBlock, 1, 0}, int32(plainCRC32), int32(1<<31-1))
	f.Fuzz(func(t *testing.T, b []byte, kind, size int32) {
		if _, rest, err := readFrame(bytes.NewReader(b), maxGreetingBytes); err == nil && len(rest) > maxGreetingBytes {
			t.Fatalf("a frame of %d bytes was taken", len(rest))
		}
		if _, message, err := readOperation(bufio.NewReader(bytes.NewReader(b))); err == nil && !bytes.Contains(b, message) {
			t.Fatal("the message is not from the input")
		}
		if sums := (chunking{checksumType(kind), size}); sums.valid() {
			p, err := readPacket(bufio.NewReader(bytes.NewReader(b)), sums)
			if err == nil && (len(p.data) != int(p.Length) || !bytes.Contains(b, append(sums.append(nil, p.data), p.data...))) {
				t.Fatalf("a packet was taken without its checksums: %+v", p)
			}
			p.buffer.Release()
		}
	})
}

func FuzzDigest(f *testing.F) {
	f.Add(`charset=utf-8,username="AAwwMTIzNDU2Nzg5YWI=", realm="de\"fault",nonce="n",nc=00000001,response=00,qop=auth`)
	f.Add(`nonce="n",nonce="m",nc=00000001,username="\`)
	f.Fuzz(func(t *testing.T, response string) {
		given, _ := parseDirectives(response)
		if request, err := parseDigest(response, "n"); err == nil && (given["nonce"] != "n" || request.Token == "") {
			t.Fatalf("%q was taken as %+v", response, request)
		}
	})
}
