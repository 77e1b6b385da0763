package table_test

import (
	"bufio"
	"bytes"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"dfsctl/node/table"
)

func requireEqual(t *testing.T, got *table.Table, want map[string]string, from string) {
	t.Helper()
	if got.Len() != len(want) {
		t.Fatalf("Len is %d, want %d", got.Len(), len(want))
	}
	keys := slices.Sorted(maps.Keys(want))
	first, _ := slices.BinarySearch(keys, from)
	var before []string
	for key := range got.Before([]byte(from)) {
		before = append(before, string(key))
	}
	if slices.Reverse(before); !slices.Equal(before, keys[:first]) {
		t.Fatalf("%d rows come before %q, want %d", len(before), from, first)
	}
	keys = keys[first:]
	for key, value := range got.From([]byte(from)) {
		if len(keys) == 0 || string(key) != keys[0] || string(value) != want[keys[0]] {
			t.Fatalf("unexpected row %q with %d to go", key, len(keys))
		}
		keys = keys[1:]
	}
	if len(keys) > 0 {
		t.Fatalf("the scan ended before %q", keys[0])
	}
}

func reload(t *testing.T, original *table.Table) table.Table {
	t.Helper()
	var stream bytes.Buffer
	w := bufio.NewWriter(&stream)
	original.Save(w)
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
	loaded, err := table.Load(bufio.NewReader(&stream))
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func TestBehavesLikeAMapAndViewsStayFrozen(t *testing.T) {
	for seed := range uint64(3) {
		rng := rand.New(rand.NewPCG(seed, 0))
		randomKey := func() string {
			n := rng.Uint64N(20_000)
			return string(table.AppendNumber(nil, n)) + strings.Repeat("k", int(n%3*70))
		}
		var live, view table.Table
		model, viewModel := map[string]string{}, map[string]string{}
		// The table grows to three levels, empties and grows again.
		for _, putPercent := range []int{90, 90, 50, 10, 0, 0, 0, 70} {
			for range 25_000 {
				key := randomKey()
				if value, found := live.Get([]byte(key)); string(value) != model[key] || found != (model[key] != "") {
					t.Fatalf("seed %d: Get(%q) is %q, want %q", seed, key, value, model[key])
				}
				if rng.IntN(100) >= putPercent {
					live.Delete([]byte(key))
					delete(model, key)
					continue
				}
				size := 1 + rng.IntN(60)
				if rng.IntN(2000) == 0 {
					size = 70_000
				}
				model[key] = strings.Repeat(string(rune('a'+rng.IntN(26))), size)
				live.Put([]byte(key), []byte(model[key]))
			}
			requireEqual(t, &live, model, "")
			requireEqual(t, &live, model, randomKey())
			requireEqual(t, &view, viewModel, "")
			if rng.IntN(3) == 0 {
				live = reload(t, &live)
			}
			view, viewModel = live.Freeze(), maps.Clone(model)
		}
	}
}

func TestNumberKeysSortAsNumbers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := rapid.Uint64().Draw(t, "a"), rapid.Uint64().Draw(t, "b")
		keyA, keyB := table.AppendNumber(nil, a), table.AppendNumber(nil, b)
		if (a < b) != (bytes.Compare(keyA, keyB) < 0) {
			t.Fatalf("%x and %x sort wrongly", keyA, keyB)
		}
		if got, rest := table.CutNumber[uint64](append(keyA, 'x')); got != a || string(rest) != "x" {
			t.Fatalf("read back %d and %q", got, rest)
		}
	})
}

func TestLoadRefusesMalformedStreams(t *testing.T) {
	for name, stream := range map[string]string{
		"out of order": "\x02\x01b\x00\x01a\x00",
		"cut short":    "\x02\x01a\x00",
		"huge field":   "\x01\xff\xff\xff\xff\x0f",
	} {
		if _, err := table.Load(bufio.NewReader(strings.NewReader(stream))); err == nil {
			t.Errorf("%s: loaded", name)
		}
	}
}
