package scripts

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/testscript"

	"dfsctl/tui/text"
)

// randomFile seeds the content with the file's name, so that a failure can be replayed.
func randomFile(ts *testscript.TestScript, args []string) {
	needArgs(ts, args, 2, "random FILE SIZE")
	size, err := text.ParseSize(args[1])
	ts.Check(err)
	content := make([]byte, size)
	_, err = rand.NewChaCha8(sha256.Sum256([]byte(args[0]))).Read(content)
	ts.Check(err)
	path := ts.MkAbs(args[0])
	ts.Check(os.MkdirAll(filepath.Dir(path), 0o755))
	ts.Check(os.WriteFile(path, content, 0o644))
}

func sameTree(ts *testscript.TestScript, negated bool, args []string) {
	needArgs(ts, args, 2, "sametree PATH PATH")
	a, b := describeTree(ts, args[0]), describeTree(ts, args[1])
	var differences []string
	for _, tree := range []map[string]string{a, b} {
		for path := range tree {
			if a[path] != b[path] {
				differences = append(differences, fmt.Sprintf("%s: %q and %q", path, a[path], b[path]))
			}
		}
	}
	switch {
	case negated && len(differences) == 0:
		ts.Fatalf("%s and %s are the same", args[0], args[1])
	case !negated && len(differences) > 0:
		ts.Fatalf("%s and %s differ, as at %s", args[0], args[1], differences[0])
	}
}

func describeTree(ts *testscript.TestScript, root string) map[string]string {
	root = ts.MkAbs(root)
	tree := map[string]string{}
	ts.Check(filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name := "." + path[len(root):]
		if !entry.Type().IsRegular() {
			tree[name] = entry.Type().String()
			return nil
		}
		content, err := os.ReadFile(path)
		tree[name] = fmt.Sprintf("%d bytes, SHA-256 %x", len(content), sha256.Sum256(content))
		return err
	}))
	return tree
}
