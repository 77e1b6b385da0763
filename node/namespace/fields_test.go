package namespace

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"dfsctl/wire"
)

// Release 0.1 stops at a field that it does not know. So a new field of an edit or an image needs
// a level's tag, which keeps it out of the log until then, and must be left out while it is zero.
func TestLevel1HasOnlyTheFieldsOfRelease01(t *testing.T) {
	var fields []string
	var list func(prefix string, message reflect.Type)
	list = func(prefix string, message reflect.Type) {
		for message.Kind() == reflect.Pointer || message.Kind() == reflect.Slice {
			message = message.Elem()
		}
		if message.Kind() != reflect.Struct {
			return
		}
		for field := range message.Fields() {
			switch name, options, _ := strings.Cut(field.Tag.Get("msgpack"), ","); {
			case wire.FieldLevel(field) > wire.Level1:
				if options != "omitempty" {
					t.Errorf("%s.%s must be omitempty", prefix, name)
				}
			case options == "inline":
				list(prefix, field.Type)
			case field.IsExported():
				fields = append(fields, prefix+"."+name)
				list(prefix+"."+name, field.Type)
			}
		}
	}
	for name, e := range editors {
		if e.level == wire.Level1 && e != RaiseLevel.editor {
			fields = append(fields, name)
			list(name, e.request)
		}
	}
	for name, record := range map[string]any{
		"scalars": scalars{}, "nodes": NodeRecord{}, "sessions": session{}, "answers": storedAnswer{}, "leases": Lease{}, "placements": Rule{}, "snapshots": snapshot{},
	} {
		list("image."+name, reflect.TypeOf(record))
	}
	released, err := os.ReadFile("testdata/level1.txt") // it is never written again
	if err != nil {
		t.Fatal(err)
	}
	want := strings.Fields(string(released))
	for _, field := range fields {
		if !slices.Contains(want, field) {
			t.Errorf("release 0.1 has no %s; give it a level", field)
		}
	}
	if len(fields) != len(want) {
		t.Errorf("level 1 has %d fields, and had %d", len(fields), len(want))
	}
}
