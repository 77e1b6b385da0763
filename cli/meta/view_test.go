package meta

import (
	"encoding/base64"
	"strings"
	"testing"

	"dfsctl/cli/internal/metadata"
	"dfsctl/cli/shell"
	"dfsctl/node/checkpoint"
	"dfsctl/wire"
)

func TestEditsShowNoKeyAndNoControlCharacter(t *testing.T) {
	key := wire.NewTokenKey(7)
	encoded, err := wire.Marshal(map[string]any{"keys": wire.TokenKeys{key}, "path": "/a\x1b[2J\u202e\nb"})
	if err != nil {
		t.Fatal(err)
	}
	for _, asJSON := range []bool{false, true} {
		edit := checkpoint.Edit{TxID: 5, Name: "rotate"}
		if err := wire.UnmarshalStrict(encoded, &edit.Request); err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		env := shell.New(shell.Process{Stdout: &out})
		env.JSON = asJSON
		metadata.HideKeys(edit.Request)
		printEdit(env, edit)
		env.Stdout.Flush()
		line := strings.TrimSuffix(out.String(), "\n")
		if !strings.Contains(line, `"secret":"(hidden)"`) || strings.ContainsAny(line, "\x1b\u202e\n") ||
			strings.Contains(line, string(key.Secret)) || strings.Contains(line, base64.StdEncoding.EncodeToString(key.Secret)) {
			t.Errorf("printed %q", line)
		}
	}
}
