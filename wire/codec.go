package wire

import (
	"bytes"
	"errors"
	"sync"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// Encoder builds msgpack in memory that is reused.
type Encoder struct {
	*msgpack.Encoder
	out bytes.Buffer
}

var encoders = sync.Pool{New: func() any {
	e := new(Encoder)
	e.Encoder = msgpack.NewEncoder(&e.out)
	e.UseCompactInts(true)
	return e
}}

// NewEncoder returns an empty encoder, which the caller releases.
func NewEncoder() *Encoder {
	e := encoders.Get().(*Encoder)
	e.out.Reset()
	return e
}

// Bytes returns what has been encoded. It is valid until Release.
func (e *Encoder) Bytes() []byte { return e.out.Bytes() }

// Release returns the encoder to its pool.
func (e *Encoder) Release() { encoders.Put(e) }

// Decoder reads msgpack that CheckMsgpack has passed.
type Decoder struct {
	*msgpack.Decoder
	in bytes.Reader
}

var decoders = sync.Pool{New: func() any {
	d := new(Decoder)
	d.Decoder = msgpack.NewDecoder(&d.in)
	return d
}}

// NewDecoder returns a decoder, which the caller releases.
func NewDecoder(checked []byte) *Decoder {
	d := decoders.Get().(*Decoder)
	d.in.Reset(checked)
	d.DisallowUnknownFields(false)
	return d
}

// Unread counts the bytes that have yet to be decoded.
func (d *Decoder) Unread() int { return d.in.Len() }

// Release returns the decoder to its pool.
func (d *Decoder) Release() {
	d.in.Reset(nil)
	decoders.Put(d)
}

// UnmarshalChecked reads the first value of what CheckMsgpack has passed, and ignores unknown fields.
func UnmarshalChecked(checked []byte, message any) error {
	d := NewDecoder(checked)
	defer d.Release()
	return d.Decode(message)
}

// Marshal returns message as msgpack, for stored formats.
func Marshal(message any) ([]byte, error) {
	e := NewEncoder()
	defer e.Release()
	if err := e.Encode(message); err != nil {
		return nil, err
	}
	return bytes.Clone(e.out.Bytes()), nil
}

// UnmarshalStrict reads what Marshal wrote. Unlike a peer's message, a stored one may not
// have unknown fields: to ignore one would be to misread it.
func UnmarshalStrict(data []byte, message any) error {
	if _, err := CheckMsgpack(data); err != nil {
		return err
	}
	return UnmarshalCheckedStrict(data, message)
}

// UnmarshalCheckedStrict is UnmarshalChecked, but fails at an unknown field.
func UnmarshalCheckedStrict(checked []byte, message any) error {
	d := NewDecoder(checked)
	defer d.Release()
	d.DisallowUnknownFields(true)
	return d.Decode(message)
}

var (
	errCutShort  = errors.New("msgpack value is cut short")
	errTrailing  = errors.New("bytes follow the msgpack value")
	errTooDeep   = errors.New("msgpack value is nested too deeply")
	errTooLong   = errors.New("msgpack array or map is too long")
	errExtension = errors.New("msgpack extension types are not allowed")
)

// CheckMsgpack makes data safe for the msgpack library, which allocates whatever a length declares
// and recurses as deep as the input goes. It accepts exactly one value, within the limits,
// and counts the values in it.
func CheckMsgpack(data []byte) (values int, err error) {
	var unread [MaxNesting + 1]uint64 // values still to come at each depth
	unread[0] = 1
	for depth := 0; depth >= 0; {
		if unread[depth] == 0 {
			depth--
			continue
		}
		unread[depth]--
		values++
		size, children, err := measure(data)
		switch {
		case err != nil:
			return 0, err
		case size > uint64(len(data)):
			return 0, errCutShort
		case children > 0 && depth == MaxNesting:
			return 0, errTooDeep
		case children > 0:
			depth++
			unread[depth] = children
		}
		data = data[size:]
	}
	if len(data) > 0 {
		return 0, errTrailing
	}
	return values, nil
}

// measure returns the size of the value at the start of data, less its children, and their number.
func measure(data []byte) (size, children uint64, err error) {
	if len(data) == 0 {
		return 0, 0, errCutShort
	}
	code := data[0]
	switch {
	case msgpcode.IsFixedNum(code), code == msgpcode.Nil, code == msgpcode.False, code == msgpcode.True:
		return 1, 0, nil
	case msgpcode.IsFixedString(code):
		return 1 + uint64(code&msgpcode.FixedStrMask), 0, nil
	case msgpcode.IsFixedArray(code):
		return 1, uint64(code & msgpcode.FixedArrayMask), nil
	case msgpcode.IsFixedMap(code):
		return 1, 2 * uint64(code&msgpcode.FixedMapMask), nil
	}
	switch code {
	case msgpcode.Uint8, msgpcode.Int8:
		return 2, 0, nil
	case msgpcode.Uint16, msgpcode.Int16:
		return 3, 0, nil
	case msgpcode.Uint32, msgpcode.Int32, msgpcode.Float:
		return 5, 0, nil
	case msgpcode.Uint64, msgpcode.Int64, msgpcode.Double:
		return 9, 0, nil
	case msgpcode.Str8, msgpcode.Bin8:
		return 2 + declared(data, 1), 0, nil
	case msgpcode.Str16, msgpcode.Bin16:
		return 3 + declared(data, 2), 0, nil
	case msgpcode.Str32, msgpcode.Bin32:
		return 5 + declared(data, 4), 0, nil
	case msgpcode.Array16:
		return container(data, 2, 1)
	case msgpcode.Array32:
		return container(data, 4, 1)
	case msgpcode.Map16:
		return container(data, 2, 2)
	case msgpcode.Map32:
		return container(data, 4, 2)
	}
	return 0, 0, errExtension
}

func container(data []byte, width int, valuesPerElement uint64) (size, children uint64, err error) {
	n := declared(data, width)
	if n > MaxElements {
		return 0, 0, errTooLong
	}
	return 1 + uint64(width), n * valuesPerElement, nil
}

// declared reads as much as there is of the width-byte length after a value's code.
func declared(data []byte, width int) (n uint64) {
	for _, b := range data[1:min(1+width, len(data))] {
		n = n<<8 | uint64(b)
	}
	return n
}
