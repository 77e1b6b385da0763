package scripts

import (
	"github.com/rogpeppe/go-internal/testscript"

	"dfsctl/test/fakehdfs"
)

func serveHDFS(ts *testscript.TestScript, args []string) {
	needArgs(ts, args, 2, "hdfs VARIABLE DIR [standby]")
	server := fakehdfs.Start(ts.MkAbs(args[1]), nil)
	server.Standby.Store(len(args) > 2)
	ts.Setenv(args[0], server.Address)
	ts.Defer(func() {
		if server.Stop() > 0 {
			ts.Fatalf("a call would have changed the HDFS")
		}
	})
}
