package protobuf

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// MaxRepeats bounds each list, whose elements may take more memory than they took bytes.
const MaxRepeats = 1 << 16

var (
	errMalformed = errors.New("it is not a whole protobuf message")
	errType      = errors.New("it has the wrong type")
	errRange     = errors.New("it is out of range")
	errRepeats   = errors.New("it is repeated too often")
	errMissing   = errors.New("it is missing")
)

// Parse reads a message, and passes over fields that it does not declare. Its fields of bytes are parts of b.
func Parse[Message any](b []byte, message *Message) error {
	v := reflect.ValueOf(message).Elem()
	return layoutOf(v.Type()).parse(b, v)
}

// Cut is Parse for a message that follows its length. It returns what comes after the message.
func Cut[Message any](b []byte, message *Message) (rest []byte, err error) {
	body, size := protowire.ConsumeBytes(b)
	if size < 0 {
		return nil, errMalformed
	}
	return b[size:], Parse(body, message)
}

func (l layout) parse(b []byte, message reflect.Value) error {
	var seen uint64
	for len(b) > 0 {
		number, wireType, size := protowire.ConsumeTag(b)
		if size < 0 {
			return errMalformed
		}
		value, n := consume(b[size:], wireType)
		if n < 0 {
			return errMalformed
		}
		b = b[size+n:]
		for i := range l {
			if f := &l[i]; f.number == number {
				if err := f.set(message.Field(f.index), value); err != nil {
					return fmt.Errorf("%s: %w", f.name, err)
				}
				seen |= 1 << i
				break
			}
		}
	}
	for i := range l {
		if !l[i].optional && seen&(1<<i) == 0 {
			return fmt.Errorf("%s: %w", l[i].name, errMissing)
		}
	}
	return nil
}

// value is a field as it is on the wire.
type value struct {
	wireType protowire.Type
	number   uint64
	bytes    []byte
}

// consume returns a negative size for an error. A group is one: Hadoop has none, and they nest without bound.
func consume(b []byte, wireType protowire.Type) (v value, size int) {
	switch v.wireType = wireType; wireType {
	case protowire.VarintType:
		v.number, size = protowire.ConsumeVarint(b)
	case protowire.Fixed32Type:
		var n uint32
		n, size = protowire.ConsumeFixed32(b)
		v.number = uint64(int32(n))
	case protowire.Fixed64Type:
		v.number, size = protowire.ConsumeFixed64(b)
	case protowire.BytesType:
		v.bytes, size = protowire.ConsumeBytes(b)
	default:
		size = -1
	}
	return v, size
}

func (f *field) set(v reflect.Value, to value) error {
	switch {
	case to.wireType != f.wireType:
		return errType
	case f.repeated && v.Len() == MaxRepeats:
		return errRepeats
	case f.repeated:
		v.Grow(1)
		v.SetLen(v.Len() + 1)
		v = v.Index(v.Len() - 1)
	case f.pointer:
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	if f.zigzag {
		to.number = uint64(protowire.DecodeZigZag(to.number))
	}
	switch {
	case f.kind == reflect.Struct:
		return f.message.parse(to.bytes, v)
	case f.checked:
		return v.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText(to.bytes)
	case f.kind == reflect.String:
		v.SetString(string(to.bytes))
	case f.kind == reflect.Slice:
		v.SetBytes(slices.Clip(to.bytes))
	case f.kind == reflect.Bool:
		v.SetBool(to.number != 0)
	case v.CanInt() && !v.OverflowInt(int64(to.number)):
		v.SetInt(int64(to.number))
	case v.CanUint() && !v.OverflowUint(to.number):
		v.SetUint(to.number)
	default:
		return errRange
	}
	return nil
}
