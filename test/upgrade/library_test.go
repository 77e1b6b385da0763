package upgrade

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"dfsctl/test/program"
)

var (
	goBlock     = regexp.MustCompile("(?s)```go\n(.*?)```")
	declaration = regexp.MustCompile(`(?m)^([\w, ]+) :=`)
	elidedLoop  = regexp.MustCompile(`for ([\w, ]+) := (.*) \{ \.\.\. \}`)
	callsTable  = regexp.MustCompile(`(?s)\| Job \| Methods \|.*?\n\n`)
	methodName  = regexp.MustCompile("`([A-Z]\\w+)`")
)

// fragmentsHeader declares what the manual's fragments take as given.
const fragmentsHeader = `package fragments

import (
	"context"
	"io"
	"math/rand/v2"
	"os"
	"testing"

	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

var (
	c            *client.Client
	ctx          context.Context
	dir          string
	record       []byte
	rng          *rand.Rand
	source, rows io.Reader
	t            *testing.T
)

func use(...any) {}
`

// TestReleasedProgramsStillBuild takes all the code in 0.1's manual of the library, and its examples, as a user's module would have them.
func TestReleasedProgramsStillBuild(t *testing.T) {
	t.Parallel()
	source, module := program.ReleasedSource(t), t.TempDir()
	manual := string(read(t, source, "docs/library.md"))
	var programs, fragments []string
	for _, block := range goBlock.FindAllStringSubmatch(manual, -1) {
		if code := block[1]; strings.HasPrefix(code, "package main") {
			programs = append(programs, code)
		} else {
			fragments = append(fragments, asFunction(code))
		}
	}
	methods := methodName.FindAllStringSubmatch(callsTable.FindString(manual), -1)
	if len(programs) != 1 || len(fragments) != 5 || len(methods) < 50 {
		t.Fatalf("found only %d programs, %d fragments and %d methods", len(programs), len(fragments), len(methods))
	}
	for _, method := range methods {
		fragments = append(fragments, "var _ = c."+method[1])
	}
	write(t, filepath.Join(module, "lister/main.go"), []byte(programs[0]))
	write(t, filepath.Join(module, "fragments/fragments.go"), []byte(fragmentsHeader+strings.Join(fragments, "\n")))
	for _, name := range []string{"example_test.go", "example_cluster_test.go"} {
		write(t, filepath.Join(module, "examples", name), read(t, source, "wire/client/"+name))
	}

	// In a workspace, the module needs nothing that is not here and compiled already.
	root, err := filepath.Abs(checkout)
	must(t, err)
	goOffline(t, module, "mod", "init", "example.com/user")
	goOffline(t, module, "work", "init", ".", root)
	goOffline(t, module, "build", "-mod=readonly", "-buildvcs=false", "./lister", "./fragments")
	if output := goOffline(t, module, "test", "-mod=readonly", "-buildvcs=false", "-vet=off", "-v", "./examples"); !strings.Contains(output, "--- PASS: Example") {
		t.Fatalf("no example ran:\n%s", output)
	}
}

// asFunction makes a fragment compile, by using each variable that it declares.
func asFunction(fragment string) string {
	fragment = elidedLoop.ReplaceAllString(fragment, "\tfor $1 := $2 { use($1) }")
	for _, names := range declaration.FindAllStringSubmatch(fragment, -1) {
		fragment += fmt.Sprintf("use(%s)\n", names[1])
	}
	return "func _() {\n" + fragment + "}"
}

// goOffline keeps the user's GOFLAGS. With other flags, it would compile every package again.
func goOffline(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOPROXY=off", "GOWORK="+filepath.Join(dir, "go.work"))
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("go %s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return string(output)
}
