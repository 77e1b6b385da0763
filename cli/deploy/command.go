// Package deploy has `dfsctl init`, which writes all that a cluster on real hosts runs with:
//
//	ca/                the authority
//	admin/             the administrator's credentials and client.toml
//	hosts/HOST/ROLE/   a node's credentials and node.toml, to be copied to /etc/dfsctl/ROLE on HOST
package deploy

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/authority"
	"dfsctl/cli/internal/settings"
	"dfsctl/cli/shell"
	"dfsctl/node/disk"
)

// Command returns `dfsctl init`.
func Command(env *shell.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init DIR",
		Short: "Write the credentials and settings of a cluster on real hosts",
		Long: `Write into DIR the authority (ca), the administrator's folder (admin), and a
folder for each node (hosts/HOST/ROLE), which you then copy to /etc/dfsctl/ROLE
on its host. No host is contacted, and nothing is ever overwritten. To add
hosts, run the command again. To list the nodes, run it without any host.

A hosts file has a line for each host, with its roles and then any settings of
its own:
  a.example.com  namenode,datanode  rack=/rack1 volumes=/disk1/dfs,/disk2/dfs
  10.0.0.12      datanode           rack=/rack2  # a comment

--set gives the cluster's name, its first policy, and settings for all new nodes.`,
		Example: `  dfsctl init prod --hosts hosts.txt --set cluster=prod
  dfsctl init lab --namenode 10.0.0.1 --datanode 10.0.0.1,10.0.0.2,10.0.0.3
  dfsctl init lab --datanode 10.0.0.4 --set rack=/rack2
  dfsctl init lab --hadoop --gateway 10.0.0.9`,
		Args: cobra.ExactArgs(1),
	}
	var requests []request
	for _, r := range roles {
		flag := string(r.name)
		cmd.Flags().Func(flag, "run a "+flag+" on `HOST`; may be a list, or repeated", func(list string) error {
			for typed := range strings.SplitSeq(list, ",") {
				host, port, err := parseHost(strings.TrimSpace(typed))
				if err != nil {
					return err
				}
				requests = append(requests, request{role: r, host: host, port: port, source: "--" + flag})
			}
			return nil
		})
	}
	files := cmd.Flags().StringArray("hosts", nil, "read hosts and their roles from `FILE`")
	hadoop := cmd.Flags().Bool("hadoop", false, "also run a gateway on every DataNode's host, where Hadoop and Spark reach it as hdfs://")
	return env.Define(func(j *shell.Job, args []string) error {
		if args[0] == "" {
			return shell.ErrEmpty("the folder's name")
		}
		listed, err := readHosts(*files)
		if err != nil {
			return shell.Usage(err)
		}
		return run(j.Env, folder(args[0]), append(listed, requests...), *hadoop)
	}, cmd)
}

func readHosts(files []string) (requests []request, err error) {
	for _, file := range files {
		content, err := settings.ReadText(file)
		if err != nil {
			return nil, fmt.Errorf("reading hosts: %w", err)
		}
		some, err := parseHosts(file, string(content))
		if err != nil {
			return nil, err
		}
		requests = append(requests, some...)
	}
	return requests, nil
}

func run(env *shell.Env, dir folder, requests []request, hadoop bool) error {
	keys, err := parseAssignments(env.Assignments)
	if err != nil {
		return shell.Usage(err)
	}
	if !exists(string(dir)) {
		// A request that is refused leaves not even an empty folder.
		if err := new(cluster).plan(requests, keys, hadoop); err != nil {
			return shell.Usage(err)
		}
		if err := disk.MkdirAll(disk.OS{}, string(dir)); err != nil {
			return err
		}
	}
	return authority.WithFolder(string(dir), func() error {
		c, err := dir.read()
		if err != nil {
			return err
		}
		if err := c.plan(requests, keys, hadoop); err != nil {
			return shell.Usage(err)
		}
		if err := dir.write(c, keys); err != nil {
			return err
		}
		list(env, dir, c.nodes)
		advise(env, dir, c)
		return nil
	})
}
