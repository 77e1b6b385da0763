// Package protobuf reads and writes proto2 messages that are declared as plain structs.
//
// A field's tag is `pb:"NUMBER"`, with any of the options `opt`, `zigzag` and `fixed`. A field is required unless it
// is `opt`, a pointer or a list. A required field is written even when it is zero. No message may contain itself, so
// the types bound the nesting. A string whose type has UnmarshalText is read by that.
package protobuf

import (
	"encoding"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
)

// layout is the fields of a message, of which there are at most 64.
type layout []field

type field struct {
	name     string
	index    int
	number   protowire.Number
	wireType protowire.Type

	optional, repeated, pointer, zigzag, checked bool
	// kind and message describe one value, which may be behind a pointer or in a list.
	kind    reflect.Kind
	message layout
}

var layouts sync.Map // a layout for each reflect.Type

func layoutOf(message reflect.Type) layout {
	if known, ok := layouts.Load(message); ok {
		return known.(layout)
	}
	fields := make(layout, message.NumField())
	for i := range fields {
		fields[i] = describe(message.Field(i))
	}
	layouts.Store(message, fields)
	return fields
}

func describe(declared reflect.StructField) field {
	tag := strings.Split(declared.Tag.Get("pb"), ",")
	number, err := strconv.ParseInt(tag[0], 10, 32)
	if err != nil {
		panic("protobuf: the field " + declared.Name + " has no number")
	}
	t := declared.Type
	f := field{
		name: declared.Name, index: declared.Index[0], number: protowire.Number(number), zigzag: slices.Contains(tag, "zigzag"),
		pointer: t.Kind() == reflect.Pointer, repeated: t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.Uint8,
	}
	f.optional = f.pointer || f.repeated || slices.Contains(tag, "opt")
	if f.pointer || f.repeated {
		t = t.Elem()
	}
	f.checked = reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) && t.Kind() == reflect.String
	switch f.kind = t.Kind(); {
	case f.kind == reflect.Struct:
		f.wireType, f.message = protowire.BytesType, layoutOf(t)
	case f.kind == reflect.String, f.kind == reflect.Slice:
		f.wireType = protowire.BytesType
	case !slices.Contains(tag, "fixed"):
		f.wireType = protowire.VarintType
	case t.Bits() == 32:
		f.wireType = protowire.Fixed32Type
	default:
		f.wireType = protowire.Fixed64Type
	}
	return f
}
