package deploy

import (
	"cmp"
	"slices"
	"strings"

	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

type nodeJSON struct {
	Name    string    `json:"name"`
	Role    wire.Role `json:"role"`
	Host    string    `json:"host"`
	Address string    `json:"address"`
	Folder  string    `json:"folder"`
	New     bool      `json:"new"`
}

func list(env *shell.Env, dir folder, nodes []node) {
	nodes = slices.SortedFunc(slices.Values(nodes), func(a, b node) int {
		return cmp.Or(slices.Index(roles, a.role)-slices.Index(roles, b.role), len(a.name())-len(b.name()), strings.Compare(a.name(), b.name()))
	})
	rows := [][]string{{"NAME", "ROLE", "HOST", "ADDRESS", "STORAGE", "FOLDER"}}
	for _, n := range nodes {
		if env.JSON {
			env.PrintJSON(nodeJSON{n.name(), n.role.name, n.host, n.address(), dir.of(n), n.isNew()})
		}
		state := "kept"
		if n.isNew() {
			state = "new"
		}
		rows = append(rows, []string{n.name(), string(n.role.name), n.host, n.address(), cmp.Or(strings.Join(n.storage(), ","), "-"), state})
	}
	if !env.JSON {
		env.PrintTable(rows)
	}
}

// advise says what was not done, and how the new nodes get into service.
func advise(env *shell.Env, dir folder, c *cluster) {
	for _, note := range c.unheeded {
		env.Warnf("%s", note)
	}
	added := slices.DeleteFunc(slices.Clone(c.nodes), func(n node) bool { return !n.isNew() })
	if len(added) == 0 {
		return
	}
	env.Infof("")
	env.Infof("Keep %s private, and keep a copy: whoever reads its ca can join the cluster as anyone. Next:", dir)
	env.Infof("")
	env.Infof("Copy each new %s/HOST/ROLE to /etc/dfsctl/ROLE on its host. Give it and its storage to the user dfsctl.", dir.hosts())
	nameNode := slices.IndexFunc(added, func(n node) bool { return n.role.name == wire.RoleNameNode })
	if !c.hasFirstNameNode() {
		env.Infof("On %s, and nowhere else, format and start %s:", added[nameNode].host, added[nameNode].name())
		env.Infof("  sudo -u dfsctl dfsctl format --config /etc/dfsctl/namenode/node.toml")
		env.Infof("  sudo systemctl enable --now dfsctl@namenode")
		added = slices.Delete(added, nameNode, nameNode+1)
	}
	env.Infof("Here:")
	env.Infof("  export DFSCTL_CONFIG=%s", text.Quote(dir.adminFile()))
	for _, n := range added {
		if wire.Members.Admits(wire.Identity{Role: n.role.name}) {
			env.Infof("  dfsctl ha add %s", n.name())
		}
	}
	env.Infof("Start each new node on its host, and then see `dfsctl status`:")
	env.Infof("  sudo systemctl enable --now dfsctl@ROLE")
	if c.hasFirstNameNode() && nameNode >= 0 {
		env.Infof("Running nodes learn of a new NameNode by themselves. In %s and in the settings files that were written earlier, set:", dir.sharedFile())
		env.Infof("  namenodes = %q", strings.TrimPrefix(c.nameNodes(), "namenodes="))
	}
}
