package wire

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestEveryCodeHasARow(t *testing.T) {
	file, err := parser.ParseFile(token.NewFileSet(), "codes.go", nil, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	var declared []Code
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok && fmt.Sprint(spec.Type) == "Code" {
			declared = append(declared, Code(strings.Trim(spec.Values[0].(*ast.BasicLit).Value, `"`)))
		}
	}
	slices.Sort(declared)
	if listed := slices.Sorted(maps.Keys(codes)); !slices.Equal(declared, listed) {
		t.Errorf("the constants are %v,\nand the table has %v", declared, listed)
	}
}

func TestAnEventsSubjectIsItsOwnOrElseItsCodes(t *testing.T) {
	for event, want := range map[Event]Subject{
		{Code: CodeFailover}: SubjectMembers, // as release 0.1 sends it
		{Code: "OF_A_LATER_RELEASE", Subject: SubjectMembers}: SubjectMembers,
		{Code: "MEMBER_OF_A_LATER_RELEASE"}:                   SubjectCluster,
	} {
		if got := event.About(); got != want {
			t.Errorf("%+v is about %q, want %q", event, got, want)
		}
	}
}
