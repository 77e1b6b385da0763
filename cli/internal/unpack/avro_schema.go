package unpack

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// avroType is a part of a schema.
type avroType struct {
	// kind is a primitive's name, or record, enum, fixed, array, map or union.
	kind string
	// name is what a union calls it.
	name string
	// labels are a record's fields or an enum's symbols, and parts the types of fields, items or branches.
	labels []string
	parts  []*avroType
	size   int64
}

var avroPrimitives = []string{"null", "boolean", "int", "long", "float", "double", "bytes", "string"}

// avroNames has the named types of a schema, by their full names.
type avroNames map[string]*avroType

func parseAvroSchema(text []byte) (*avroType, error) {
	var schema any
	if err := json.Unmarshal(text, &schema); err != nil {
		return nil, fmt.Errorf("its schema is not JSON: %w", err)
	}
	return avroNames{}.parse(schema, "")
}

func fullName(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

func (names avroNames) parse(schema any, namespace string) (*avroType, error) {
	switch schema := schema.(type) {
	case string:
		if slices.Contains(avroPrimitives, schema) {
			return &avroType{kind: schema, name: schema}, nil
		}
		for _, name := range []string{fullName(schema, namespace), schema} {
			if named := names[name]; named != nil {
				return named, nil
			}
		}
		return nil, fmt.Errorf("its schema has the unknown type %.100q", schema)
	case []any:
		return names.withParts(&avroType{kind: "union"}, namespace, schema...)
	case map[string]any:
		switch kind, _ := schema["type"].(string); kind {
		case "array":
			return names.withParts(&avroType{kind: kind, name: kind}, namespace, schema["items"])
		case "map":
			return names.withParts(&avroType{kind: kind, name: kind}, namespace, schema["values"])
		case "record", "error", "enum", "fixed":
			return names.define(strings.Replace(kind, "error", "record", 1), schema, namespace)
		}
		return names.parse(schema["type"], namespace)
	}
	return nil, fmt.Errorf("its schema has %.100q in place of a type", fmt.Sprint(schema))
}

// define names a type before it reads the fields, which may refer to it.
func (names avroNames) define(kind string, schema map[string]any, namespace string) (*avroType, error) {
	name, _ := schema["name"].(string)
	if own, given := schema["namespace"].(string); given {
		namespace = own
	}
	size, _ := schema["size"].(float64)
	t := &avroType{kind: kind, name: fullName(name, namespace), size: int64(size)}
	names[t.name] = t
	var types []any
	if symbols, _ := schema["symbols"].([]any); kind == "enum" {
		for _, symbol := range symbols {
			t.labels = append(t.labels, fmt.Sprint(symbol))
		}
	} else if fields, _ := schema["fields"].([]any); kind == "record" {
		for _, field := range fields {
			field, _ := field.(map[string]any)
			t.labels, types = append(t.labels, fmt.Sprint(field["name"])), append(types, field["type"])
		}
	}
	return names.withParts(t, t.name[:max(strings.LastIndexByte(t.name, '.'), 0)], types...)
}

func (names avroNames) withParts(t *avroType, namespace string, schemas ...any) (*avroType, error) {
	for _, schema := range schemas {
		part, err := names.parse(schema, namespace)
		if err != nil {
			return nil, err
		}
		t.parts = append(t.parts, part)
	}
	return t, nil
}
