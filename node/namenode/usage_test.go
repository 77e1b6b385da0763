package namenode

import (
	"strings"
	"testing"
	"unsafe"
)

func TestASampleDoesNotHoldOnToALongName(t *testing.T) {
	path := "/data/" + strings.Repeat("x", 1<<20)
	if dir := directoryOf(path); dir != "/data" || unsafe.StringData(dir) == unsafe.StringData(path) {
		t.Errorf("%.20q is wrong, or shares the path's memory", dir)
	}
}
