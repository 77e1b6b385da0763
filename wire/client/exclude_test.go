package client

import (
	"net/netip"
	"reflect"
	"strings"
	"testing"

	"dfsctl/wire"
)

func planFor(file string) (Refresh, error) {
	node := func(name wire.NodeName, address string, order wire.ServiceOrder) wire.NodeStatus {
		return wire.NodeStatus{Node: wire.Node{Name: name, Address: address}, ServiceOrder: order}
	}
	nodes := []wire.NodeStatus{
		node("dn1", "10.0.0.1:9866", wire.ServiceOrder{}),
		node("dn2", "two.example:9866", wire.ServiceOrder{}),
		node("dn3", "[2001:db8::3]:9866", wire.ServiceOrder{}),
		node("twin1", "10.0.0.4:9866", wire.ServiceOrder{}),
		node("twin2", "10.0.0.4:9867", wire.ServiceOrder{}),
		node("filed", "10.0.0.5:9866", wire.ServiceOrder{Service: wire.Decommissioned, ByFile: true}),
		node("manual", "10.0.0.6:9866", wire.ServiceOrder{Service: wire.Decommissioned}),
	}
	hosts := map[string][]netip.Addr{"one.example": {netip.MustParseAddr("::ffff:10.0.0.1")}, "two.example": {netip.MustParseAddr("10.0.0.2")}}
	return planRefresh(strings.NewReader(file), nodes, func(host string) []netip.Addr { return hosts[host] })
}

func TestExcludeFilesAreReadAsPeopleSaveThem(t *testing.T) {
	want := Refresh{Decommission: []wire.NodeName{"dn1", "dn2"}, Recommission: []wire.NodeName{"filed"}}
	for _, file := range []string{
		"dn1\ndn2\n",
		"\ufeffDN1\r\n\r\n  Dn2\t# bad fan\r\n#dn3",
		"# old Mac\rdn1\rdn2\r",
		"\xff\xfed\x00n\x001\x00\r\x00\n\x00d\x00n\x002\x00",
		"# caf\xe9\ndn1, dn2 dn1",
		"10.0.0.1\nTWO.example",
		"one.example:9866\n10.0.0.2:9866",
	} {
		if got, err := planFor(file); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %+v, %v", file, got, err)
		}
	}
}

func TestAnExcludeFileLeavesOrdersGivenByHand(t *testing.T) {
	want := Refresh{Decommission: []wire.NodeName{"dn3", "twin2", "filed"}, ByHand: []wire.NodeName{"manual"}}
	if got, err := planFor("2001:DB8:0::3\n10.0.0.4:9867\nfiled\nmanual"); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestARetiredHostHoldsUpNoOther(t *testing.T) {
	got, err := planFor("dn1\r\ndn9\n10.0.0.1:1234\n[2001:db8::9]:9866\nfiled")
	if err != nil || !reflect.DeepEqual(got.Decommission, []wire.NodeName{"dn1", "filed"}) || len(got.Unknown) != 3 || !strings.HasPrefix(got.Unknown[0].Error(), `line 2: "dn9" is not the name, host or address of a DataNode`) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAnEntryMustBeAHostAndAtMostOneNode(t *testing.T) {
	for file, want := range map[string]string{
		`[{"hostName":"dn1"}]`: `is not the name, host or address of a DataNode`,
		"\n\n10.0.0.4":         `line 3: "10.0.0.4" could be twin1 or twin2`,
	} {
		if got, err := planFor(file); err == nil || !strings.Contains(err.Error(), want) || !reflect.DeepEqual(got, Refresh{}) {
			t.Errorf("%q gives %+v, %v", file, got, err)
		}
	}
}
