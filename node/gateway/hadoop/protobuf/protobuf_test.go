package protobuf

import (
	"bytes"
	"errors"
	"reflect"
	"strings"
	"testing"
)

type inner struct {
	Text string `pb:"1"`
}

type outer struct {
	Number int32   `pb:"1"`
	Signed int32   `pb:"2,zigzag,opt"`
	Fixed  int32   `pb:"3,fixed,opt"`
	Inner  *inner  `pb:"4"`
	List   []uint8 `pb:"5,opt"`
	Flags  []bool  `pb:"6"`
}

func TestEncoding(t *testing.T) {
	long := strings.Repeat("x", 200)
	for encoded, message := range map[string]outer{
		"\x08\x00": {},
		"\x08\x96\x01\x10\x41\x1d\xff\xff\xff\xff":     {Number: 150, Signed: -33, Fixed: -1},
		"\x08\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01": {Number: -1},
		"\x08\x00\x22\xcb\x01\x0a\xc8\x01" + long:      {Inner: &inner{long}},
		"\x08\x00\x2a\x01z\x30\x01\x30\x00":            {List: []byte("z"), Flags: []bool{true, false}},
	} {
		var parsed outer
		if got := Append(nil, &message); string(got) != encoded {
			t.Errorf("%+v was written as %q", message, got)
		}
		if err := Parse([]byte(encoded+"\x7a\x01?"), &parsed); err != nil || !reflect.DeepEqual(parsed, message) {
			t.Errorf("%q and an unknown field were read as %+v, %v", encoded, parsed, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for encoded, want := range map[string]error{
		"":                         errMissing,
		"\x08\x00\x22\x00":         errMissing,
		"\x08":                     errMalformed,
		"\x08\x00\x22\x05a":        errMalformed,
		"\x08\x00\x7b\x7c":         errMalformed,
		"\x0a\x00":                 errType,
		"\x08\x80\x80\x80\x80\x10": errRange,
		string(bytes.Repeat([]byte{0x30, 0}, MaxRepeats+1)): errRepeats,
	} {
		if err := Parse([]byte(encoded), &outer{}); !errors.Is(err, want) {
			t.Errorf("%.20q gave %v, not %v", encoded, err, want)
		}
	}
}
