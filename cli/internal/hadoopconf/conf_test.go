package hadoopconf

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func properties(pairs ...string) (xml string) {
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		xml += "<property><name>" + name + "</name><value>" + value + "</value><description>a <b>b</b></description></property>\n"
	}
	return xml
}

func site(body string) string {
	return `<configuration xmlns:xi="http://www.w3.org/2001/XInclude">` + body + "</configuration>"
}

func TestNameNodesAreFoundAsSitesWriteThem(t *testing.T) {
	ha := properties("dfs.nameservices= other,\n prod ", "dfs.ha.namenodes.prod=b, a", "dfs.namenode.rpc-address.prod.a=one:1",
		"dfs.namenode.rpc-address.prod.b=\n Two\n", "dfs.namenode.rpc-address.other=three:3")
	byDefault := func(value string) string { return properties("fs.defaultFS=" + value) }
	for name, c := range map[string]struct{ core, hdfs, more, authority, want string }{
		"a name service":           {hdfs: site(ha), authority: "prod", want: "two:8020 one:1"},
		"one without failover":     {hdfs: site(ha), authority: "other", want: "three:3"},
		"one of its NameNodes":     {hdfs: site(ha), authority: "one:1", want: "two:8020 one:1"},
		"other NameNodes":          {hdfs: site(ha), authority: "x,[::1]:2", want: "x:8020 [::1]:2"},
		"the default":              {core: site(byDefault("hdfs://prod/")), hdfs: site(ha), want: "two:8020 one:1"},
		"its old key":              {core: site(properties("fs.default.name=hdfs://x:1")), want: "x:1"},
		"variables":                {core: site(byDefault("hdfs://${host.${env.ZONE}}:${env.PORT:-9}")), hdfs: site(properties("host.eu=${h}.eu", "h=nn")), want: "nn.eu:9"},
		"the later value":          {core: site(byDefault("hdfs://x:1")), hdfs: site(byDefault("hdfs://y:1") + byDefault("")), want: "y:1"},
		"a final value":            {core: site(`<property name="fs.defaultFS" value="hdfs://x:1" final="true"/>`), hdfs: site(byDefault("hdfs://y:1")), want: "x:1"},
		"an include":               {hdfs: site(`<xi:include href="sub/more.xml"/>`), more: site(ha), authority: "other", want: "three:3"},
		"an include in an include": {hdfs: site(`<xi:include href="sub/more.xml"/>`), more: site(`<xi:include href="../core-site.xml"/>`), core: site(byDefault("hdfs://x:1")), want: "x:1"},
		"a fallback":               {core: site(`<xi:include href="none"><xi:fallback>` + byDefault("hdfs://x:1") + `</xi:fallback></xi:include>`), want: "x:1"},
		"an unused fallback":       {core: site(`<xi:include href="sub/more.xml"><xi:fallback>` + byDefault("hdfs://x:1") + `</xi:fallback></xi:include>`), more: byDefault("hdfs://y:1"), want: "y:1"},
		"a file from Windows":      {core: "\ufeff<?xml version=\"1.0\"?>\r\n<?xml-stylesheet href=\"c.xsl\"?>\r\n" + site(byDefault("\r\nhdfs://x:1\r\n")), want: "x:1"},
		"Latin-1":                  {core: `<?xml version="1.0" encoding="ISO-8859-1"?>` + site(properties("who=Ren\xe9")+byDefault("hdfs://x:1")), want: "x:1"},

		"no files":           {want: "error: has neither core-site.xml"},
		"no default":         {core: site(""), want: "error: it names no NameNode"},
		"ViewFS":             {core: site(byDefault("viewfs://all")), want: "error: viewfs://all, which is not an HDFS"},
		"no addresses":       {hdfs: site(properties("dfs.nameservices=prod")), authority: "prod", want: "error: dfs.namenode.rpc-address.prod is not set"},
		"a bad port":         {core: site(""), authority: "x:http", want: "error: is not HOST:PORT"},
		"an unset variable":  {core: site(byDefault("hdfs://${env.NONE}")), want: "error: has a variable that is not set"},
		"a circle of values": {core: site(byDefault("hdfs://${a}") + properties("a=${a}${a}")), want: "error: refers to itself"},
		"a circle of files":  {core: site(`<xi:include href="core-site.xml"/>`), want: "error: does one include itself?"},
		"a missing include":  {core: site(`<xi:include href="none.xml"/>`), want: `error: core-site.xml includes "none.xml"`},
		"a remote include":   {core: site(`<xi:include href="http://conf.invalid/a.xml"/>`), want: "error: only local files"},
		"broken XML":         {core: "<configuration>\n<property>\n</configuration>", want: "error: core-site.xml: XML syntax error on line 3"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if err := os.Mkdir(filepath.Join(dir, "sub"), 0o700); err != nil {
				t.Fatal(err)
			}
			for file, text := range map[string]string{"core-site.xml": c.core, "hdfs-site.xml": c.hdfs, "sub/more.xml": c.more} {
				if text == "" {
					continue
				}
				if err := os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			var service Service
			conf, err := Load(func(name string) string { return map[string]string{"HADOOP_CONF_DIR": dir, "ZONE": "eu"}[name] })
			if err == nil {
				service, err = conf.Find(c.authority)
			}
			if reason, fails := strings.CutPrefix(c.want, "error: "); fails != (err != nil) || fails && !strings.Contains(err.Error(), reason) ||
				!fails && strings.Join(service.NameNodes, " ") != c.want {
				t.Errorf("got %v and %v, want %s", service, err, c.want)
			}
		})
	}
}
