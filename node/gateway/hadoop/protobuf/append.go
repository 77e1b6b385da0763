package protobuf

import (
	"reflect"

	"google.golang.org/protobuf/encoding/protowire"
)

// Append appends a message.
func Append[Message any](b []byte, message *Message) []byte {
	v := reflect.ValueOf(message).Elem()
	return layoutOf(v.Type()).append(b, v)
}

// AppendDelimited appends a message after its length.
func AppendDelimited[Message any](b []byte, message *Message) []byte {
	v := reflect.ValueOf(message).Elem()
	return layoutOf(v.Type()).appendDelimited(b, v)
}

// appendDelimited leaves one byte for the length, and moves the message if that is too little.
func (l layout) appendDelimited(b []byte, message reflect.Value) []byte {
	start := len(b)
	b = l.append(append(b, 0), message)
	length := uint64(len(b) - start - 1)
	if size := protowire.SizeVarint(length); size > 1 {
		b = append(b, make([]byte, size-1)...)
		copy(b[start+size:], b[start+1:])
	}
	protowire.AppendVarint(b[:start], length)
	return b
}

func (l layout) append(b []byte, message reflect.Value) []byte {
	for i := range l {
		f := &l[i]
		switch v := message.Field(f.index); {
		case f.optional && v.IsZero():
		case f.repeated:
			for j := range v.Len() {
				b = f.append(b, v.Index(j))
			}
		case f.pointer:
			b = f.append(b, v.Elem())
		default:
			b = f.append(b, v)
		}
	}
	return b
}

func (f *field) append(b []byte, v reflect.Value) []byte {
	b = protowire.AppendTag(b, f.number, f.wireType)
	var n uint64
	switch {
	case f.kind == reflect.Struct:
		return f.message.appendDelimited(b, v)
	case f.kind == reflect.String:
		return protowire.AppendString(b, v.String())
	case f.kind == reflect.Slice:
		return protowire.AppendBytes(b, v.Bytes())
	case f.kind == reflect.Bool:
		n = protowire.EncodeBool(v.Bool())
	case f.zigzag:
		n = protowire.EncodeZigZag(v.Int())
	case v.CanInt():
		n = uint64(v.Int())
	default:
		n = v.Uint()
	}
	switch f.wireType {
	case protowire.Fixed32Type:
		return protowire.AppendFixed32(b, uint32(n))
	case protowire.Fixed64Type:
		return protowire.AppendFixed64(b, n)
	}
	return protowire.AppendVarint(b, n)
}
