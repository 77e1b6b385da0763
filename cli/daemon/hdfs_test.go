package daemon

import (
	"net"
	"testing"

	"dfsctl/cli/internal/role"
	"dfsctl/cli/internal/settings"
	"dfsctl/cli/shell"
)

func TestOnlyAnHDFSPortThatWasAskedForMustBeFree(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	for assignment, fails := range map[string]bool{"log_level=info": false, "hdfs_listen=OFF": false, "hdfs_listen=" + taken.Addr().String(): true} {
		conf := settings.Default()
		conf.HDFSListen = taken.Addr().String() // in place of the default
		if err := conf.Assign([]string{assignment}); err != nil {
			t.Fatal(err)
		}
		p := &process{Node: role.Node{Conf: conf}, log: newLogs(shell.New(shell.Process{Stderr: t.Output()}))}
		if serve, err := p.listenHDFS(); serve != nil || (err != nil) != fails {
			t.Errorf("with %s, got %v", assignment, err)
		}
	}
}
