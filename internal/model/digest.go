package model

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
)

// Digest names a sequence of texts without revealing them. Stored approvals depend on its result.
func Digest(texts ...string) string {
	const maxPrefixLength = 4 // for a text of up to 999 bytes
	size := 0
	for _, text := range texts {
		size += maxPrefixLength + len(text)
	}
	data := make([]byte, 0, 128) // a short input then needs no allocation
	data = slices.Grow(data, size)
	for _, text := range texts {
		data = strconv.AppendInt(data, int64(len(text)), 10)
		data = append(data, ':')
		data = append(data, text...)
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}
