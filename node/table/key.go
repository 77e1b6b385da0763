package table

import "math/bits"

// AppendNumber appends n in a short form that sorts as the number does: a length, then big-endian bytes.
func AppendNumber[N ~uint64 | ~int64](key []byte, n N) []byte {
	length := (bits.Len64(uint64(n)) + 7) / 8
	key = append(key, byte(length))
	for shift := 8 * (length - 1); shift >= 0; shift -= 8 {
		key = append(key, byte(uint64(n)>>shift))
	}
	return key
}

// CutNumber reads what AppendNumber wrote at the start of key. Of a key that is cut short it reads what there is.
func CutNumber[N ~uint64 | ~int64](key []byte) (n N, rest []byte) {
	if len(key) == 0 {
		return 0, nil
	}
	end := min(1+int(key[0]), len(key))
	for _, b := range key[1:end] {
		n = n<<8 | N(b)
	}
	return n, key[end:]
}

// MaxNumberBytes is the most that AppendNumber appends.
const MaxNumberBytes = 9
