package wire

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
)

// wireName returns the name under which a call, a field or an error kind travels, if node declares one.
func wireName(node ast.Node) string {
	switch node := node.(type) {
	case *ast.Field:
		if node.Tag != nil {
			name, _, _ := strings.Cut(reflect.StructTag(stringIn(node.Tag)).Get("msgpack"), ",")
			return name
		}
	case *ast.CompositeLit:
		if generic, ok := node.Type.(*ast.IndexListExpr); ok && isName(generic.X, "Op") {
			return stringIn(node.Elts[0])
		}
	case *ast.ValueSpec:
		if isName(node.Type, "Kind") && len(node.Values) == 1 {
			return stringIn(node.Values[0])
		}
	}
	return ""
}

func isName(expression ast.Expr, name string) bool {
	identifier, ok := expression.(*ast.Ident)
	return ok && identifier.Name == name
}

func stringIn(literal ast.Expr) string { return must(strconv.Unquote(literal.(*ast.BasicLit).Value)) }

func TestTheProtocolPageNamesEveryCallFieldAndKind(t *testing.T) {
	page := string(must(os.ReadFile("../docs/protocol.md")))
	found := map[string]bool{}
	for _, file := range append(must(filepath.Glob("*.go")), must(filepath.Glob("rpc/*.go"))...) {
		if strings.HasSuffix(file, "_test.go") {
			continue
		}
		for node := range ast.Preorder(must(parser.ParseFile(token.NewFileSet(), file, nil, 0))) {
			if name := wireName(node); name != "" && !found[name] {
				found[name] = true
				if !strings.Contains(page, "`"+name+"`") {
					t.Errorf("docs/protocol.md does not mention `%s`, from %s", name, file)
				}
			}
		}
	}
	if !found[PutReplica.Name] || !found["checksums"] || !found[string(LeaseLapsing)] {
		t.Error("the search of the source misses calls, fields or kinds")
	}
}
