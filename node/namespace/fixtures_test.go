package namespace

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEveryEditIsInAFixture(t *testing.T) {
	paths, _ := filepath.Glob("../../test/formats/testdata/*.txt")
	var listings strings.Builder
	for _, path := range paths {
		listing, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		listings.Write(listing)
	}
	for name := range editors {
		if !strings.Contains(listings.String(), "\nedit "+name+" ") {
			t.Errorf("no fixture has the edit %q, so nothing makes later versions read it: see docs/internals/formats.md", name)
		}
	}
}
