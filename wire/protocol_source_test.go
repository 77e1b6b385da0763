package wire

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// source is the protocol as the code of wire and rpc declares it.
type source struct {
	calls map[string]declaredCall
	types map[string]ast.Expr
	kinds []string
	// fields are those of all messages.
	fields []string
}

type declaredCall struct {
	request, reply ast.Expr
	callers        []string // the names of constants
	delegable      bool
	// standbys may serve it, and it needs level2.
	standbys, level2 bool
}

func readSource() *source {
	s := &source{calls: map[string]declaredCall{}, types: map[string]ast.Expr{}}
	for _, file := range slices.Concat(must(filepath.Glob("rpc/*.go")), must(filepath.Glob("*.go"))) {
		if strings.HasSuffix(file, "_test.go") {
			continue
		}
		for node := range ast.Preorder(must(parser.ParseFile(token.NewFileSet(), file, nil, 0))) {
			s.add(node)
		}
	}
	return s
}

func (s *source) add(node ast.Node) {
	switch node := node.(type) {
	case *ast.TypeSpec:
		s.types[node.Name.Name] = node.Type
	case *ast.Field:
		if name := fieldName(node); name != "" {
			s.fields = append(s.fields, name)
		}
	case *ast.ValueSpec:
		if isName(node.Type, "Kind") && len(node.Values) == 1 {
			s.kinds = append(s.kinds, stringIn(node.Values[0]))
		}
	case *ast.CompositeLit:
		if generic, ok := node.Type.(*ast.IndexListExpr); ok && isName(generic.X, "Op") {
			values := map[string]ast.Expr{}
			for _, element := range node.Elts {
				pair := element.(*ast.KeyValueExpr)
				values[pair.Key.(*ast.Ident).Name] = pair.Value
			}
			s.calls[stringIn(values["Name"])] = declaredCall{
				request: generic.Indices[0], reply: generic.Indices[1],
				callers: namesIn(values["Callers"]), delegable: isName(values["Delegable"], "true"),
				standbys: isName(values["Standbys"], "true"), level2: isName(values["Level"], "Level2"),
			}
		}
	}
}

// fieldsOf returns the names under which a type's fields travel, at any depth.
func (s *source) fieldsOf(expression ast.Expr) (names []string) {
	switch expression := expression.(type) {
	case *ast.Ident:
		return s.fieldsOf(s.types[expression.Name])
	case *ast.StarExpr:
		return s.fieldsOf(expression.X)
	case *ast.ArrayType:
		return s.fieldsOf(expression.Elt)
	case *ast.StructType:
		for _, field := range expression.Fields.List {
			if name := fieldName(field); name != "" {
				names = append(names, name)
			}
			if field.Tag != nil {
				names = append(names, s.fieldsOf(field.Type)...)
			}
		}
	}
	return names
}

// isChange reports whether a request carries a CallID.
func (s *source) isChange(request ast.Expr) bool {
	return slices.Contains(s.fieldsOf(request), "acked")
}

func fieldName(field *ast.Field) string {
	if field.Tag == nil {
		return ""
	}
	name, _, _ := strings.Cut(reflect.StructTag(stringIn(field.Tag)).Get("msgpack"), ",")
	return name
}

func namesIn(expression ast.Expr) (names []string) {
	for node := range ast.Preorder(expression) {
		if identifier, ok := node.(*ast.Ident); ok {
			names = append(names, identifier.Name)
		}
	}
	return names
}

func isName(expression ast.Expr, name string) bool {
	identifier, ok := expression.(*ast.Ident)
	return ok && identifier.Name == name
}

func stringIn(literal ast.Expr) string { return must(strconv.Unquote(literal.(*ast.BasicLit).Value)) }
