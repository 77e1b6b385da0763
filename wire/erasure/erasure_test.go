package erasure

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"dfsctl/wire"
)

func bufferOf(data []byte) *wire.Buffer {
	b := wire.NewBuffer(len(data))
	copy(b.B, data)
	return b
}

// encode returns the fragments of data, which it codes step bytes of each shard at a time.
func encode(t *testing.T, code wire.ErasureCode, data []byte, step int) (wire.Coding, [][]byte) {
	c := wire.Coding{Code: code, Block: wire.Block{ID: 7, Stamp: 3, Length: int64(len(data))}, First: 0x100}
	encoder, fragments := NewEncoder(c), make([][]byte, code.Fragments())
	for offset := int64(0); offset < c.ShardLength(); offset += int64(step) {
		stripe, length := NewStripe(code), min(step, int(c.ShardLength()-offset))
		for i := range code.Data {
			stripe[i] = bufferOf(make([]byte, length))
			if start, size := InBlock(c, i, offset, length); size > 0 {
				copy(stripe[i].B, data[start:][:size])
			}
		}
		sums, err := encoder.Add(stripe)
		if err != nil {
			t.Fatal(err)
		}
		for i, shard := range stripe {
			if err := sums[i].Verify(offset, shard.B); err != nil {
				t.Fatal(err)
			}
			fragments[i] = append(fragments[i], shard.B...)
		}
		stripe.Release() // which leaves dirty buffers for the next
	}
	for i := range fragments {
		fragments[i] = append(fragments[i], encoder.Trailer(i)...)
	}
	return encoder.Coding(), fragments
}

func TestWrongParityDoesNotPassForNew(t *testing.T) {
	code := wire.ErasureCode{Data: 6, Parity: 3}
	stripe := NewStripe(code)
	for i := range code.Data {
		stripe[i] = bufferOf(bytes.Repeat([]byte{byte(i + 1)}, wire.ChunkSize))
	}
	if err := cmp.Or(stripe.Rebuild(code, code.Data, len(stripe)), stripe.checkParity(code)); err != nil {
		t.Fatal(err)
	}
	for i, shard := range stripe {
		shard.B[i] ^= 1
		if stripe.checkParity(code) == nil {
			t.Errorf("a flipped bit in shard %d goes unseen", i)
		}
		shard.B[i] ^= 1
	}
}

// times multiplies in the format's field, without the library.
func times(a, b byte) (product byte) {
	for ; b != 0; b >>= 1 {
		product ^= a * (b & 1)
		a = a<<1 ^ 0x1d*(a>>7)
	}
	return product
}

func TestParityIsWhatTheFormatSays(t *testing.T) {
	var inverse [256]byte
	for a := range 1 << 16 {
		if times(byte(a>>8), byte(a)) == 1 {
			inverse[a>>8] = byte(a)
		}
	}
	for _, code := range []wire.ErasureCode{{Data: 2, Parity: 1}, {Data: 3, Parity: 2}, {Data: 6, Parity: 3}, {Data: 10, Parity: 4}, {Data: 20, Parity: 8}} {
		data := make([]byte, code.Data*wire.ChunkSize)
		_, _ = rand.NewChaCha8([32]byte{}).Read(data)
		_, fragments := encode(t, code, data, wire.ChunkSize)
		for row := code.Data; row < code.Fragments(); row++ {
			want := make([]byte, wire.ChunkSize)
			for i, b := range data {
				want[i%wire.ChunkSize] ^= times(inverse[row^i/wire.ChunkSize], b)
			}
			if !bytes.HasPrefix(fragments[row], want) {
				t.Errorf("fragment %d of code %v has the wrong parity", row, code)
			}
		}
	}
}

func TestGoldenFragment(t *testing.T) {
	data := make([]byte, 2*wire.ChunkSize+4)
	copy(data, "\x01\x00\x00a")
	copy(data[wire.ChunkSize:], "\x00\x01\x00b")
	copy(data[2*wire.ChunkSize:], "\x00\x00\x01c")
	_, fragments := encode(t, wire.ErasureCode{Data: 3, Parity: 2}, data, wire.ChunkSize)
	last := fragments[4]
	got := hex.EncodeToString(slices.Concat(fragments[3][:4], last[:4], last[wire.ChunkSize:][:12+60], last[len(last)-4:]))
	const want = "f48e0186" + "47a77a79" + // how both parity shards begin
		"cb4880a92815fa372953b326" + // the block's checksums
		"64667201" + "03020400" + "0000000000000007" + "0000000000000003" + "0000000000002004" + "0000000000000100" +
		"cb4880a92815fa37fd49fc34d8f6c2b23615c238" + "af6e202f"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAnyDataManyFragmentsGiveTheOthers(t *testing.T) {
	for seed := range uint64(60) {
		dice := rand.New(rand.NewPCG(seed, 0))
		code := wire.ErasureCode{Data: 2 + dice.IntN(wire.MaxDataFragments-1), Parity: 1 + dice.IntN(wire.MaxParityFragments)}
		data := make([]byte, max(1, dice.IntN(3*code.Data)*wire.ChunkSize+dice.IntN(2)*dice.IntN(wire.ChunkSize)))
		_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(data)
		c, fragments := encode(t, code, data, (1+dice.IntN(2))*wire.ChunkSize)

		stripe := NewStripe(code)
		for _, i := range dice.Perm(code.Fragments())[:code.Data] {
			stripe[i] = bufferOf(fragments[i][:c.ShardLength()])
		}
		if err := stripe.Rebuild(code, 0, code.Fragments()); err != nil {
			t.Fatal(err)
		}
		var joined []byte
		for i, fragment := range fragments {
			described, err := ParseDescriptor(c.Fragment(i), fragment[len(fragment)-wire.DescriptorSize:])
			switch {
			case int64(len(fragment)) != c.Fragment(i).Length || err != nil || !reflect.DeepEqual(described, c):
				t.Fatalf("seed %d: fragment %d has %d bytes and describes %+v, not %+v: %v", seed, i, len(fragment), described, c, err)
			case !bytes.Equal(stripe[i].B, fragment[:c.ShardLength()]) || CheckCRC(c, i, wire.CRCOf(stripe[i].B)) != nil:
				t.Fatalf("seed %d: shard %d is rebuilt wrongly", seed, i)
			case i < code.Data:
				joined = append(joined, stripe[i].B...)
			case !bytes.HasPrefix(fragment[ChecksumAt(c, 0):], wire.Checksums(nil).Append(0, data)):
				t.Fatalf("seed %d: fragment %d lacks the block's checksums", seed, i)
			}
		}
		if !bytes.Equal(joined, append(data, make([]byte, len(joined)-len(data))...)) {
			t.Fatalf("seed %d: the data shards are not the block and zeros", seed)
		}
		for _, length := range []int64{c.Block.Length, dice.Int64N(c.Block.Length)} {
			crc, known := PrefixCRC(c, length)
			if crc != wire.CRCOf(data[:known]) || known > length || known <= length-c.ShardLength() || length == c.Block.Length && known != length {
				t.Fatalf("seed %d: for the first %d bytes, got CRC %08x of %d", seed, length, crc, known)
			}
		}
		stripe[:code.Parity+1].Release()
		if err := stripe.Rebuild(code, 0, 1); err == nil || stripe[0] != nil {
			t.Fatalf("seed %d: a shard came of too few others", seed)
		}
		stripe.Release()
	}
}

func TestADescriptorFitsOnlyItsOwnFragment(t *testing.T) {
	c, _ := encode(t, wire.ErasureCode{Data: 6, Parity: 3}, []byte("data"), wire.ChunkSize)
	for bit := range 8 * wire.DescriptorSize {
		damaged := Descriptor(c, 1)
		damaged[bit/8] ^= 1 << (bit % 8)
		if _, err := ParseDescriptor(c.Fragment(1), damaged); !errors.Is(err, wire.Corrupt) {
			t.Fatalf("with bit %d flipped: %v", bit, err)
		}
	}
	usersBlock := c.Fragment(1)
	usersBlock.Stamp = wire.FirstStamp + 1
	for _, other := range []wire.Block{c.Fragment(2), usersBlock} {
		if _, err := ParseDescriptor(other, Descriptor(c, 1)); !errors.Is(err, wire.Corrupt) {
			t.Errorf("as the end of %+v: %v", other, err)
		}
	}
}

func TestGatherAsksForNoMoreThanItMust(t *testing.T) {
	c, hangs := wire.Coding{Code: wire.ErasureCode{Data: 2, Parity: 2}}, errors.New("hangs")
	for name, test := range map[string]struct {
		answers  [4]error
		patience time.Duration
		want     []int
		kind     wire.Kind
	}{
		"healthy":    {want: []int{0, 3}},
		"one failed": {answers: [4]error{3: wire.NotFound}, want: []int{0, 1}},
		"two slow":   {answers: [4]error{0: hangs, 3: hangs}, patience: time.Millisecond, want: []int{1, 2}},
		"three gone": {answers: [4]error{wire.NotFound, wire.NoAnswer, wire.NotFound}, kind: wire.Unavailable},
		"damaged":    {answers: [4]error{wire.NotFound, wire.Corrupt, wire.NotFound}, kind: wire.Corrupt},
	} {
		stripe, err := Gather(t.Context(), c, []int{3, 0, 1, 2}, test.patience, func(ctx context.Context, index int) (*wire.Buffer, error) {
			if errors.Is(test.answers[index], hangs) {
				<-ctx.Done()
			}
			if test.answers[index] != nil {
				return nil, test.answers[index]
			}
			return bufferOf([]byte{byte(index)}), nil
		})
		var got []int
		for i, shard := range stripe {
			if shard != nil && int(shard.B[0]) == i {
				got = append(got, i)
			}
		}
		if wire.KindOf(err) != test.kind || !slices.Equal(got, test.want) {
			t.Errorf("%s: got shards %v and error %v", name, got, err)
		}
	}
}
