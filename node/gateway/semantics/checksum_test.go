package semantics

import (
	"fmt"
	"strings"
	"testing"
	"testing/iotest"
)

func TestMD5ChecksumsFollowHDFSsRecipe(t *testing.T) {
	for content, want := range map[string]string{
		"": "MD5-of-0MD5-of-0CRC32 00000000000000000000000070bc8f4b72a86921468bf8e8441dce51",
		// Three blocks, whose digests are padded to 64 bytes.
		strings.Repeat("0123456789", 250): "MD5-of-2MD5-of-512CRC32C 00000200000000000000000299bb35f9bd042c5558da5f1fe3cf514e",
	} {
		sum, err := md5Checksum(iotest.HalfReader(strings.NewReader(content)), int64(len(content)), 1024)
		if got := fmt.Sprintf("%s %x", sum.Algorithm, sum.Bytes); err != nil || got != want {
			t.Errorf("%d bytes: got %s, %v", len(content), got, err)
		}
	}
}
