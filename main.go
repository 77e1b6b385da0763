// Dfsctl is a distributed file system in one program: its nodes, and the commands that use and run them.
package main

import (
	"os"
	"path/filepath"

	"dfsctl/cli"
	"dfsctl/cli/shell"
)

func main() {
	os.Exit(cli.Main(os.Args[1:], shell.Process{
		Program: filepath.Base(os.Args[0]), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, LookupEnv: os.LookupEnv,
	}))
}
