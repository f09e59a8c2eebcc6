package kernel

import "encoding/binary"

// Index is Find for long text in which any one byte of the needle may be common.
func Index(text, needle []byte) int {
	at, found := indexFast(text, needle)
	if found {
		return at
	}
	if further := Find(text[at:], needle); further >= 0 {
		return at + further
	}
	return -1
}

// IsASCII reports whether no byte of text has its top bit set.
func IsASCII(text []byte) bool {
	const topBits = 0x8080808080808080
	for ; len(text) >= 64; text = text[64:] {
		if (word(text)|word(text[8:])|word(text[16:])|word(text[24:])|word(text[32:])|word(text[40:])|word(text[48:])|word(text[56:]))&topBits != 0 {
			return false
		}
	}
	var all byte
	for _, b := range text {
		all |= b
	}
	return all < 0x80
}

func word(text []byte) uint64 { return binary.LittleEndian.Uint64(text) }
