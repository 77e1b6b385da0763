package wire_test

import (
	"bytes"
	"encoding/binary"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/s2"

	"dfsctl/wire"
	"dfsctl/wire/erasure"
	"dfsctl/wire/linuxacl"
)

var parsers = []func(*testing.T, []byte){fuzzListing, fuzzReport, fuzzObjects, fuzzToken, fuzzDescriptor, fuzzACL, fuzzLinuxACL, fuzzWords, fuzzPath}

// FuzzParsers gives any bytes to each parser of a payload or a text. What one accepts must read the same once it is written again.
func FuzzParsers(f *testing.F) {
	listing := wire.Listing{Level: wire.Level2}
	listing.Add([]byte("a"), &wire.FileStatus{ID: 9, Owner: "ann", Size: 5, ChangeTime: 7, HasACL: true, ACLID: 3, CodedBytes: 5})
	listing.Add([]byte("b"), &wire.FileStatus{ID: 10, ChangeTime: 8, Target: "a"})
	coding := wire.Coding{Code: wire.ErasureCode{Data: 2, Parity: 1}, Block: wire.Block{ID: 5, Stamp: 1, Length: 9000}, First: 20, CRCs: []wire.CRC{1, 2, 3}}
	for _, seed := range []string{
		string(listing.Payload), string(erasure.Descriptor(coding, 2)), "\x02\x01\x09\x01", "\x01k\x01e\x05\x02\x03ann",
		"default:group:dev:r-X,u:a\\040b:6 # note\nm:rx", `g:a\040#b:r`, `g:\040a\040:r`, "0x6869", "0saGk=", "6+3", "archive", "027", "/a/.snapshot/s/b", "@17/a",
		"\x02\x00\x00\x00\x08\x00\x05\x00\x09\x00\x00\x00\x01\x00\x07\x00\xff\xff\xff\xff",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, parse := range parsers {
			parse(t, data)
		}
	})
}

func wantSame(t *testing.T, again, first any, err error) {
	t.Helper()
	if err != nil || !reflect.DeepEqual(again, first) {
		t.Fatalf("%#v came back as %#v, %v", first, again, err)
	}
}

func fuzzListing(t *testing.T, data []byte) {
	parse := func(payload []byte) (all []wire.FileStatus, err error) {
		err = wire.ParseListing(payload, func(s *wire.FileStatus) bool { all = append(all, *s); return true })
		return all, err
	}
	entries, _ := parse(data)
	// No NameNode describes a coded link, fragments without coded bytes, or an entry with a version and no time of change.
	entries = slices.DeleteFunc(entries, func(s wire.FileStatus) bool {
		return s.Target != "" && s.CodedBytes != 0 || s.CodedBytes == 0 && (s.FragmentBytes != 0 || s.ChangeTime == 0 && (s.Version != 0 || s.ACLID != 0 || s.Target != ""))
	})
	listing := wire.Listing{Level: wire.Level2}
	for _, s := range entries {
		listing.Add([]byte(s.Name), &s)
	}
	if again, err := parse(listing.Payload); len(entries) > 0 {
		wantSame(t, again, entries, err)
	}
}

func fuzzReport(t *testing.T, data []byte) {
	for _, payload := range [][]byte{data, s2.EncodeSnappy(nil, data)} {
		if replicas, err := wire.ParseReport(payload); err == nil && len(replicas) > 0 {
			again, err := wire.ParseReport(wire.EncodeReport(replicas))
			wantSame(t, again, replicas, err)
		}
	}
}

func fuzzObjects(t *testing.T, data []byte) {
	var first, again []wire.ListedObject
	var payload []byte
	_ = wire.ParseObjects(data, func(o *wire.ListedObject) { first, payload = append(first, *o), o.AppendTo(payload) })
	err := wire.ParseObjects(payload, func(o *wire.ListedObject) { again = append(again, *o) })
	wantSame(t, again, first, err)
}

func fuzzToken(t *testing.T, data []byte) {
	keys, bearer := wire.TokenKeys{{ID: 1, Secret: []byte("secret")}}, wire.Identity{Name: string(data), Role: wire.RoleUser}
	if grant, err := keys.Open(data, bearer); err == nil {
		t.Fatalf("a token that nobody signed grants %+v", grant)
	}
	grant := wire.Grant{User: bearer.Name, Length: int64(len(data))}
	again, err := keys.Open(keys.Sign(grant), bearer)
	wantSame(t, again, grant, err)
}

// fuzzDescriptor mends the checksum, and claims to be the replica that the fields name.
func fuzzDescriptor(t *testing.T, data []byte) {
	_, _ = erasure.ParseDescriptor(wire.Block{}, data)
	b, order := make([]byte, wire.DescriptorSize-wire.ChecksumSize), binary.BigEndian
	copy(b, data)
	b = order.AppendUint32(b, uint32(wire.CRCOf(b)))
	named, index := wire.Coding{Code: wire.ErasureCode{Data: int(b[4]), Parity: int(b[5])}, First: wire.BlockID(order.Uint64(b[32:]))}, int(b[6])
	named.Block = wire.Block{ID: wire.BlockID(order.Uint64(b[8:])), Stamp: wire.Stamp(order.Uint64(b[16:])), Length: int64(order.Uint64(b[24:]))}
	var replica wire.Block
	if erasure.CheckLayout(named) == nil {
		replica = named.Fragment(index)
	}
	if coding, err := erasure.ParseDescriptor(replica, b); err == nil {
		wantSame(t, erasure.Descriptor(coding, index), b, erasure.Check(coding))
	}
}

func fuzzACL(t *testing.T, data []byte) {
	for _, parse := range []func(string) (wire.ACL, error){wire.ParseACL, wire.ParseACLNames} {
		if acl, err := parse(string(data)); err == nil {
			again, err := parse(acl.String())
			wantSame(t, again.String(), acl.String(), err)
		}
	}
}

func fuzzLinuxACL(t *testing.T, data []byte) {
	name := func(_ wire.ACLKind, id uint32) string { return strconv.Itoa(int(id)) }
	id := func(e wire.ACLEntry) uint32 { n, _ := strconv.Atoi(e.Name); return uint32(n) }
	sorted := func(acl wire.ACL) wire.ACL {
		return slices.SortedFunc(slices.Values(acl), func(a, b wire.ACLEntry) int { return strings.Compare(a.String(), b.String()) })
	}
	if acl, err := linuxacl.Decode(linuxacl.Default, data, name); err == nil {
		again, err := linuxacl.Decode(linuxacl.Default, linuxacl.Encode(acl, id), name)
		wantSame(t, sorted(again), sorted(acl), err)
	}
}

func fuzzWords(t *testing.T, data []byte) {
	_, _, _ = wire.DecodeXattrValue(string(data))
	for _, encoding := range []wire.XattrEncoding{wire.XattrText, wire.XattrHex, wire.XattrBase64} {
		if value, e, err := wire.DecodeXattrValue(encoding.Encode(data)); err != nil || e != encoding || !bytes.Equal(value, data) {
			t.Fatalf("%q came back from %s as %q in %s, %v", data, encoding, value, e, err)
		}
	}
	if code, err := wire.ParseErasureCode(string(data)); err == nil {
		again, err := wire.ParseErasureCode(code.String())
		wantSame(t, again, code, err)
	}
	if tier, err := wire.ParseTier(string(data)); err == nil {
		again, err := wire.ParseTier(string(tier))
		wantSame(t, again, tier, err)
	}
}

// fuzzPath checks that no path which may be changed has a name with a meaning of its own.
func fuzzPath(t *testing.T, data []byte) {
	path := string(data)
	if readable := wire.CheckReadPath(path); wire.CheckPath(path) != nil || path == "/" {
		return
	} else if readable != nil {
		t.Fatalf("%q may be changed, but not read: %v", path, readable)
	}
	for _, name := range strings.Split(path, "/")[1:] {
		if slices.Contains([]string{"", ".", "..", wire.SnapshotDir}, name) || strings.Contains(name, "\x00") || len(name) > wire.MaxNameBytes {
			t.Fatalf("%q passes with the name %q", path, name)
		}
	}
}
