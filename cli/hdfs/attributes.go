package hdfs

import (
	"fmt"
	"strconv"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/change"
	"dfsctl/cli/internal/inspect"
	"dfsctl/cli/internal/perm"
	"dfsctl/cli/shell"
	"dfsctl/wire"
)

// badFlags refuses a mix of flags in HDFS's words, under the verb's name as it was typed.
func (c *call) badFlags(message string) error {
	c.Name = "-" + c.Name
	return shell.Usagef("%s", message)
}

func getfacl(c *call, j *batch.Job) error {
	return inspect.ACLs(j, c.operands, inspect.ACLOptions{Recursive: c.has("-R"), HDFS: true})
}

var aclActions = map[string]wire.ACLAction{
	"-b": wire.ACLRemoveAll, "-k": wire.ACLRemoveDefault, "-m": wire.ACLModify, "-x": wire.ACLRemove, "--set": wire.ACLSet,
}

// setfacl takes the entries for its first operand, as HDFS's does, so that -R may come after -m.
func setfacl(c *call, j *batch.Job) error {
	o, paths := change.ACLOptions{Recursive: c.has("-R"), HDFS: true}, c.operands
	var chosen []wire.ACLAction
	for flag, action := range aclActions {
		if c.has(flag) {
			chosen = append(chosen, action)
		}
	}
	var entries string
	switch {
	case len(chosen) == 0:
		return c.badFlags("give one of -b, -k, -m, -x and --set")
	case len(chosen) > 1:
		return c.badFlags("Specified flags contains both remove and modify flags")
	case c.has("-b") || c.has("-k"):
	case len(paths) == 1:
		return c.badFlags("Missing either <acl_spec> or <path>")
	default:
		entries, paths = paths[0], paths[1:]
	}
	if err := o.Add(chosen[0], entries); err != nil {
		return err
	}
	return change.EditACLs(j, paths, o)
}

func getfattr(c *call, j *batch.Job) error {
	o := inspect.XattrOptions{Dump: c.has("-d"), Recursive: c.has("-R"), HDFS: true}
	if !o.Dump {
		if o.Name = c.value("-n"); o.Name == "" {
			return c.badFlags("Must specify '-n name' or '-d' option.")
		}
	}
	if err := c.read("-e", func(typed string) (err error) {
		o.Encoding, err = wire.ParseXattrEncoding(typed)
		return err
	}); err != nil {
		return err
	}
	return inspect.Xattrs(j, c.operands, o)
}

func setfattr(c *call, j *batch.Job) error {
	o := change.XattrOptions{Name: c.value("-n"), Remove: c.value("-x")}
	if o.Name == "" && o.Remove == "" {
		return c.badFlags("Must specify '-n name' or '-x name' option.")
	}
	if err := c.read("-v", func(typed string) (err error) {
		o.Value, _, err = wire.DecodeXattrValue(typed)
		return err
	}); err != nil {
		return err
	}
	return change.EditXattr(j, c.operands, o)
}

const umaskProperty = "fs.permissions.umask-mode"

// octalUmask respells a umask that is written as what it allows, such as u=rwx,g=rx,o=. It leaves any other as it is.
func octalUmask(typed string) string {
	allow, err := perm.Parse(typed)
	if _, notOctal := strconv.Atoi(typed); err != nil || notOctal == nil {
		return typed
	}
	return fmt.Sprintf("%03o", wire.FullDirMode&^allow(0, true))
}
