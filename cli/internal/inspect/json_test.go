package inspect

import (
	"testing"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/golden"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

var place = batch.Place{Path: "/d/f"}

func TestStatusJSON(t *testing.T) {
	golden.JSON(t, func(env *shell.Env, status wire.FileStatus) {
		env.PrintJSON(batch.Item{Place: place, FileStatus: status}.JSON())
	})
}

func TestACLJSON(t *testing.T) {
	acl, _ := wire.ParseACL("group:dev:rwx,mask::r-x,default:other::---")
	golden.JSON(t, func(env *shell.Env, status wire.FileStatus) {
		ACLOptions{}.print(env, batch.Item{Place: place, FileStatus: status}, acl)
	})
}

func TestXattrJSON(t *testing.T) {
	golden.JSON(t, func(env *shell.Env, x wire.Xattr) { XattrOptions{}.print(env, place, wire.Xattrs{x}) })
}
