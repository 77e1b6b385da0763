package inspect

import (
	"encoding/json"
	"testing"

	"dfsctl/wire"
)

func TestLocateShowsCopiesAndThenFragmentsByIndex(t *testing.T) {
	node := func(name wire.NodeName) wire.Node { return wire.Node{Name: name, Rack: "/r", Address: "a:1"} }
	block := describeBlock("/f", wire.LocatedBlock{Block: wire.Block{ID: 7, Length: 9}, Replicas: []wire.Node{node("dn1")}, Coded: &wire.CodedBlock{
		Coding:    wire.Coding{Code: wire.ErasureCode{Data: 2, Parity: 1}},
		Fragments: []wire.LocatedFragment{{Index: 2, Node: node("dn2")}, {Index: 0, Node: node("dn3"), Avoid: true}},
	}})
	if got, want := block.holders(), "2+1:/r/dn1,/r/dn3#0(avoided),/r/dn2#2"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	const want = `{"path":"/f","block":"blk_7","offset":0,"length":9,"code":"2+1","replicas":[` +
		`{"node":"dn1","rack":"/r","address":"a:1","damaged":false},` +
		`{"node":"dn3","rack":"/r","address":"a:1","damaged":false,"fragment":0,"avoided":true},` +
		`{"node":"dn2","rack":"/r","address":"a:1","damaged":false,"fragment":2}]}`
	if got, err := json.Marshal(block); err != nil || string(got) != want {
		t.Errorf("got %s, want %s: %v", got, want, err)
	}
}
