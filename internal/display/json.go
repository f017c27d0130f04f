package display

import (
	"bytes"
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"
)

// MarshalJSON encodes value for all JSON that agentgate prints, serves or stores. A nil slice is [], a nil map is {},
// map keys are sorted, omitempty also omits false and 0, and invalid UTF-8 becomes U+FFFD.
func MarshalJSON(value any, options ...json.Options) ([]byte, error) {
	data, err := json.Marshal(value,
		json.Deterministic(true),
		jsonv1.OmitEmptyWithLegacySemantics(true),
		jsontext.AllowInvalidUTF8(true),
		jsontext.AllowDuplicateNames(true), // two keys can differ only in invalid bytes
		json.JoinOptions(options...),
	)
	return escapeJSON(data), err
}

// WriteJSON writes value as MarshalJSON encodes it, followed by a newline.
func WriteJSON(w io.Writer, value any, options ...json.Options) error {
	data, err := MarshalJSON(value, options...)
	if err != nil {
		return err
	}
	_, err = w.Write(append(data, '\n'))
	return err
}

// escapeJSON escapes invisible characters and runner commands. In valid JSON, both occur only inside strings.
func escapeJSON(data []byte) []byte {
	var escaped []byte
	for {
		index := bytes.IndexFunc(data, func(r rune) bool { return r > '~' && IsInvisible(r) })
		if index < 0 {
			break
		}
		r, size := utf8.DecodeRune(data[index:])
		escaped = append(escaped, data[:index]...)
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
		data = data[index+size:]
	}
	return bytes.ReplaceAll(append(escaped, data...), []byte(runnerCommandPrefix), []byte(`##\u005b`))
}
