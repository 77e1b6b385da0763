package wire

import (
	"bytes"
	"errors"
	"testing"
)

func nested(depth int) []byte { return append(bytes.Repeat([]byte{0x91}, depth), 0x00) }

var guardCases = map[string]struct {
	data []byte
	want error
}{
	"message":       {must(Marshal(&PipelineRequest{Block: 1 << 60, Token: make(Token, 300), Reopen: &Block{Length: -70000}, Downstream: make([]Node, 20)})), nil},
	"float":         {must(Marshal(DefaultPolicy())), nil},
	"deepest":       {nested(MaxNesting), nil},
	"too deep":      {nested(MaxNesting + 1), errTooDeep},
	"nothing":       {nil, errCutShort},
	"half a length": {[]byte{0xdc, 0x00}, errCutShort},
	"absent items":  {[]byte{0xdc, 0xff, 0xff}, errCutShort},
	"absent value":  {[]byte{0x81, 0xa0}, errCutShort},
	"absent bytes":  {[]byte{0xc6, 0xff, 0xff, 0xff, 0xff}, errCutShort},
	"endless array": {[]byte{0xdd, 0xff, 0xff, 0xff, 0xff}, errTooLong},
	"endless map":   {[]byte{0xdf, 0xff, 0xff, 0xff, 0xff}, errTooLong},
	"two values":    {[]byte{0x01, 0x02}, errTrailing},
	"extension":     {[]byte{0xd4, 0x01, 0x00}, errExtension},
}

func TestTheGuardPassesOnlyOneBoundedValue(t *testing.T) {
	for name, c := range guardCases {
		if _, err := CheckMsgpack(c.data); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

// FuzzGuard holds the guard to the library: what it passes is exactly one value, and is safe to decode.
func FuzzGuard(f *testing.F) {
	for _, c := range guardCases {
		f.Add(c.data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := CheckMsgpack(data); err != nil {
			return
		}
		d := NewDecoder(data)
		defer d.Release()
		if err := d.Skip(); err != nil || d.in.Len() != 0 {
			t.Fatalf("the library left %d bytes: %v", d.in.Len(), err)
		}
		if _, err := CheckMsgpack(data[:len(data)-1]); err == nil {
			t.Fatal("the value passes without its last byte")
		}
		for _, message := range []any{new(PipelineRequest), new(CreateRequest), new(HeartbeatReply), new(LocateReply)} {
			_ = UnmarshalChecked(data, message)
		}
	})
}
