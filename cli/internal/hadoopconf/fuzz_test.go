package hadoopconf

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// includesOthers reports whether e names a file that the test has not made.
func includesOthers(e element) bool {
	return !slices.Contains([]string{"", "core-site.xml", "absent.xml"}, e.Href) || slices.ContainsFunc(e.Children, includesOthers)
}

// FuzzSite reads any bytes as core-site.xml. Variables must stay bounded, and a NameNode that is found must be a host and port.
func FuzzSite(f *testing.F) {
	f.Add([]byte(`<?xml version="1.0" encoding="latin1"?><configuration><include href="absent.xml"><fallback/></include>
		<property><name>fs.defaultFS</name><value>hdfs://${env.X:-ns}</value><final>true</final></property>
		<property name="dfs.nameservices" value="ns"/><property name="dfs.ha.namenodes.ns" value="a, b"/><property name="loop" value="${loop}x"/>
		<property name="dfs.namenode.rpc-address.ns.a" value="One:1"/><property name="dfs.namenode.rpc-address.ns.b" value="[::1]"/></configuration>`), "")
	f.Add([]byte(`<configuration><include href="core-site.xml"/></configuration>`), "host:8020")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content []byte, authority string) {
		file := filepath.Join(dir, files[0])
		if err := os.WriteFile(file, content, 0o600); err != nil {
			t.Fatal(err)
		}
		if top, _ := new(reader).parse(file); includesOthers(top) {
			return
		}
		c, err := Load(func(name string) string { return map[string]string{"HADOOP_CONF_DIR": dir}[name] })
		if err != nil {
			return
		}
		for key := range c.values {
			if size := len(c.Get(key)); size > maxValueBytes+3*len(content)+len(dir) { // a byte of Latin-1 may take three
				t.Fatalf("%s grows to %d bytes", key, size)
			}
		}
		service, err := c.Find(authority)
		if err == nil && len(service.NameNodes) == 0 {
			t.Fatalf("%q has no NameNode", authority)
		}
		for _, address := range service.NameNodes {
			if host, port, bad := net.SplitHostPort(address); err == nil && (bad != nil || host == "" || port == "") {
				t.Fatalf("%q leads to %q", authority, address)
			}
		}
	})
}
