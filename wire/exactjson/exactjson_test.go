package exactjson

import "testing"

func TestJSONTellsApartNamesThatAreNotUTF8(t *testing.T) {
	type inner struct{ From string }
	got, err := Encode(struct {
		Hidden string `json:"-"`
		inner
		To   *string
		More map[string][]string
	}{"a\xfd", inner{"a\xff"}, new("a\xfe"), map[string][]string{"k\x80": {"é\"\xc3<", "\ufffd", `\ufffd`}}})
	want := `{"From":"a\udcff","To":"a\udcfe","More":{"k\udc80":["é\"\udcc3<","` + "\ufffd" + `","\\ufffd"]}}`
	if got != want || err != nil {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}
