package s3

import (
	"crypto/sha1" //nolint:gosec // a checksum that S3 offers
	"crypto/sha256"
	"encoding/base64"
	"hash"
	"hash/crc32"
	"math/big"
	"strconv"
	"strings"

	"github.com/minio/crc64nvme"

	"dfsctl/wire"
)

// checksum is one of the algorithms that a client may choose.
type checksum struct {
	kind wire.ChecksumKind
	name string
	// header is its name in canonical form.
	header string
	size   int
	new    func() hash.Hash
	// polynomial is a CRC's, reflected.
	polynomial uint64
}

var checksums = []*checksum{
	{wire.ChecksumCRC32, "CRC32", "X-Amz-Checksum-Crc32", 4, func() hash.Hash { return crc32.NewIEEE() }, crc32.IEEE},
	{wire.ChecksumCRC32C, "CRC32C", "X-Amz-Checksum-Crc32c", 4, func() hash.Hash { return crc32.New(crc32.MakeTable(crc32.Castagnoli)) }, crc32.Castagnoli},
	{wire.ChecksumCRC64NVME, "CRC64NVME", "X-Amz-Checksum-Crc64nvme", 8, func() hash.Hash { return crc64nvme.New() }, crc64nvme.NVME},
	{wire.ChecksumSHA1, "SHA1", "X-Amz-Checksum-Sha1", sha1.Size, sha1.New, 0},
	{wire.ChecksumSHA256, "SHA256", "X-Amz-Checksum-Sha256", sha256.Size, sha256.New, 0},
}

// checksumOf returns nil for no checksum.
func checksumOf(kind wire.ChecksumKind) *checksum {
	for _, c := range checksums {
		if c.kind == kind {
			return c
		}
	}
	return nil
}

// checksumNamed takes the name of an algorithm or of its header, and returns nil for none.
func checksumNamed(name string) (*checksum, error) {
	for _, c := range checksums {
		if strings.EqualFold(name, c.name) || strings.EqualFold(name, c.header) {
			return c, nil
		}
	}
	if name != "" {
		return nil, notImplemented.errorf("This gateway does not implement the checksum %.64q.", name)
	}
	return nil, nil
}

func (c *checksum) decode(text string) ([]byte, error) {
	sum, err := base64.StdEncoding.DecodeString(text)
	if err != nil || len(sum) != c.size {
		return nil, badDigest.errorf("The value of %s is not a %s in base64.", strings.ToLower(c.header), c.name)
	}
	return sum, nil
}

func checksumText(d *wire.Digests) string {
	text := base64.StdEncoding.EncodeToString(d.Checksum)
	if d.Composite {
		return text + "-" + strconv.Itoa(d.Parts)
	}
	return text
}

func checksumType(composite bool) string {
	if composite {
		return "COMPOSITE"
	}
	return "FULL_OBJECT"
}

// setChecksum tells the checksum of digests, which may be nil or have none.
func (r *reply) setChecksum(d *wire.Digests) {
	if d != nil && checksumOf(d.Kind) != nil {
		r.set(strings.ToLower(checksumOf(d.Kind).header), checksumText(d))
		r.set("x-amz-checksum-type", checksumType(d.Composite))
	}
}

// checksum is setChecksum for a document, without the type.
func (d *document) checksum(digests *wire.Digests) (told bool) {
	if digests == nil || checksumOf(digests.Kind) == nil {
		return false
	}
	d.text("Checksum"+checksumOf(digests.Kind).name, checksumText(digests))
	return true
}

// join returns the checksum of an object from those of its parts.
func (c *checksum) join(parts []wire.Part, composite bool) []byte {
	if composite {
		h := c.new()
		for _, part := range parts {
			h.Write(part.Digests.Checksum)
		}
		return h.Sum(nil)
	}
	var whole uint64
	var n big.Int
	for _, part := range parts {
		whole = c.shift(whole, part.Size) ^ n.SetBytes(part.Digests.Checksum).Uint64()
	}
	return n.SetUint64(whole).FillBytes(make([]byte, c.size))
}

// shift moves a CRC past so many bytes, by multiplying it with x to the power of their bits.
func (c *checksum) shift(crc uint64, length int64) uint64 {
	one := uint64(1) << (8*c.size - 1)
	multiply := func(a, b uint64) (product uint64) {
		for bit := one; bit != 0; bit >>= 1 {
			if a&bit != 0 {
				product ^= b
			}
			b = b>>1 ^ c.polynomial&-(b&1)
		}
		return product
	}
	for power := one >> 8; length > 0; length, power = length>>1, multiply(power, power) {
		if length&1 != 0 {
			crc = multiply(crc, power)
		}
	}
	return crc
}
