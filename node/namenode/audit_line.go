package namenode

import (
	"cmp"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf16"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// A text ends at maxAuditText bytes, and a list once its line has maxAuditLine. Both then end in "...".
const (
	maxAuditText = 16 << 10
	maxAuditLine = 256 << 10
)

// appendAuditLine builds its JSON by hand, because encoding/json would cost more than the change itself.
func appendAuditLine(b []byte, now time.Time, caller *rpc.Call, op string, request any, err error) []byte {
	b = now.UTC().Truncate(time.Millisecond).AppendFormat(append(b, `{"time":"`...), time.RFC3339Nano)
	b = appendText(append(b, `","user":`...), caller.Identity.Name)
	b = appendText(append(b, `,"role":`...), string(caller.Identity.Role))
	b = caller.Host.WithZone("").AppendTo(append(b, `,"host":"`...))
	b = append(b, '"')
	if via := caller.Via; via != nil {
		b = appendText(append(b, `,"via":`...), via.Gateway)
		if via.Digest != nil {
			b = appendText(append(b, `,"token":`...), string(via.Digest.ID()))
		}
	}
	b = appendText(append(b, `,"call":`...), op)
	b = appendText(append(b, `,"outcome":`...), cmp.Or(string(wire.KindOf(err)), "ok"))
	var fields auditFields
	var value reflect.Value
	if request != nil {
		value = reflect.ValueOf(request).Elem()
		fields = auditFieldsOf(value.Type())
	}
	b = append(b, `,"paths":[`...)
	if caller.RealPaths != nil {
		if b = appendTexts(b, reflect.ValueOf(caller.RealPaths)); len(fields.paths) > 0 {
			b = append(closeWith(b, ']'), `,"given":[`...)
		}
	}
	for _, index := range fields.paths {
		b = appendTexts(b, value.FieldByIndex(index))
	}
	b = append(closeWith(b, ']'), `,"args":{`...)
	if issue, ok := request.(*wire.IssueTokenRequest); ok { // so that the token's calls can be traced to its issuer
		b = append(appendText(append(b, `"id":`...), string(issue.Digest.ID())), ',')
	}
	for _, arg := range fields.args {
		if field := value.FieldByIndex(arg.index); !field.IsZero() {
			b = append(appendArg(append(b, arg.key...), reflect.Indirect(field)), ',')
		}
	}
	return append(closeWith(b, '}'), '}', '\n')
}

// closeWith ends a list whose items each end in a comma.
func closeWith(b []byte, bracket byte) []byte {
	if b[len(b)-1] == ',' {
		b = b[:len(b)-1]
	}
	return append(b, bracket)
}

// auditFields is where a type of request has its paths, and its other plain values. Tokens are bytes, and so are left out.
type auditFields struct {
	paths [][]int
	args  []auditArg
}

type auditArg struct {
	key   string
	index []int
}

var knownAuditFields sync.Map // by reflect.Type

func auditFieldsOf(request reflect.Type) (fields auditFields) {
	if known, ok := knownAuditFields.Load(request); ok {
		return known.(auditFields)
	}
	for _, field := range reflect.VisibleFields(request) {
		name, _, _ := strings.Cut(field.Tag.Get("msgpack"), ",")
		zero := reflect.Zero(field.Type)
		if kind := zero.Kind(); kind == reflect.Pointer || kind == reflect.Slice && field.Type.Elem().Kind() == reflect.String {
			zero = reflect.Zero(field.Type.Elem())
		}
		switch {
		case request.Field(field.Index[0]).Type == reflect.TypeFor[wire.CallID]():
		case wire.IsPathField(field):
			fields.paths = append(fields.paths, field.Index)
		case zero.CanInt() || zero.CanUint() || zero.Kind() == reflect.Bool || zero.Kind() == reflect.String || zero.Type() == reflect.TypeFor[wire.ACL]() ||
			zero.Type() == reflect.TypeFor[wire.StorageRule]():
			fields.args = append(fields.args, auditArg{`"` + name + `":`, field.Index})
		}
	}
	knownAuditFields.Store(request, fields)
	return fields
}

func appendArg(b []byte, v reflect.Value) []byte {
	switch {
	case v.Type() == reflect.TypeFor[wire.Mode]():
		return append(strconv.AppendUint(append(b, `"0`...), v.Uint(), 8), '"')
	case v.Type() == reflect.TypeFor[wire.ACL]():
		return appendText(b, v.Interface().(wire.ACL).String())
	case v.Type() == reflect.TypeFor[wire.StorageRule]():
		return appendText(b, v.Interface().(wire.StorageRule).Summary())
	case v.Type() == reflect.TypeFor[wire.StorageFields]():
		return appendText(b, v.Interface().(wire.StorageFields).String())
	case v.CanInt():
		return strconv.AppendInt(b, v.Int(), 10)
	case v.CanUint():
		return strconv.AppendUint(b, v.Uint(), 10)
	case v.Kind() == reflect.Bool:
		return strconv.AppendBool(b, v.Bool())
	case v.Kind() == reflect.String:
		return appendText(b, v.String())
	}
	return closeWith(appendTexts(append(b, '['), v), ']')
}

// appendTexts appends a string unless it is empty, or each of a slice of them, with commas after.
func appendTexts(b []byte, v reflect.Value) []byte {
	if v.Kind() == reflect.String {
		if v.Len() == 0 {
			return b
		}
		return append(appendText(b, v.String()), ',')
	}
	for i := range v.Len() {
		if len(b) > maxAuditLine {
			return append(b, `"...",`...)
		}
		b = appendTexts(b, v.Index(i))
	}
	return b
}

// appendText appends a JSON string in which all that a terminal would act on is escaped.
func appendText(b []byte, text string) []byte {
	if len(text) > maxAuditText {
		text = text[:maxAuditText] + "..."
	}
	plain := 0
	for plain < len(text) && text[plain] >= ' ' && text[plain] <= '~' && text[plain] != '"' && text[plain] != '\\' {
		plain++
	}
	b = append(append(b, '"'), text[:plain]...)
	for i, r := range text[plain:] {
		if r == unicode.ReplacementChar && !strings.HasPrefix(text[plain+i:], string(r)) {
			b = fmt.Appendf(b, `\udc%02x`, text[plain+i]) // a byte that is not UTF-8, as --json writes it
			continue
		}
		if unicode.IsPrint(r) && r != '"' && r != '\\' {
			b = append(b, string(r)...)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			b = fmt.Appendf(b, `\u%04x`, unit)
		}
	}
	return append(b, '"')
}
