package store

import (
	"bytes"
	"compress/flate"
	"database/sql/driver"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"

	"agentgate/internal/display"
)

const (
	// compressedPrefix precedes JSON that is compressed with DEFLATE and then encoded in base64.
	compressedPrefix = "deflate:"
	// minCompressedBytes is the length from which JSON is compressed.
	minCompressedBytes = 4096
)

// compressors holds *flate.Writer values, each of which allocates about a mebibyte.
var compressors sync.Pool

// compressJSON returns the stored form of data.
func compressJSON(data []byte) string {
	if len(data) < minCompressedBytes {
		return string(data)
	}
	compressor, isPooled := compressors.Get().(*flate.Writer)
	if !isPooled {
		compressor, _ = flate.NewWriter(nil, flate.BestSpeed) // the level is valid
	}
	defer compressors.Put(compressor)
	var compressed bytes.Buffer
	compressor.Reset(&compressed)
	_, _ = compressor.Write(data) // writes to a buffer do not fail
	_ = compressor.Close()
	return compressedPrefix + base64.StdEncoding.EncodeToString(compressed.Bytes())
}

// DecompressJSON returns the JSON in the text of a column, whether or not it is compressed.
func DecompressJSON(text string) ([]byte, error) {
	encoded, isCompressed := strings.CutPrefix(text, compressedPrefix)
	if !isCompressed {
		return []byte(text), nil
	}
	return io.ReadAll(flate.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded))))
}

// encodeJSON returns the stored form of value.
func encodeJSON[T any](value *T) (string, error) {
	data, err := display.MarshalJSON(value)
	return compressJSON(data), err
}

// jsonColumn reads or writes a column of JSON.
type jsonColumn[T any] struct{ value *T }

func asJSON[T any](value *T) jsonColumn[T] { return jsonColumn[T]{value} }

// scanJSON reads a row that has one column, of JSON.
func scanJSON[T any](value *T) columns { return columns{asJSON(value)} }

func (j jsonColumn[T]) Value() (driver.Value, error) { return encodeJSON(j.value) }

func (j jsonColumn[T]) Scan(value any) error {
	text, ok := value.(string)
	if !ok {
		return fmt.Errorf("JSON is stored as %T", value)
	}
	data, err := DecompressJSON(text)
	if err != nil {
		return fmt.Errorf("decompress stored JSON: %w", err)
	}
	return json.Unmarshal(data, j.value)
}
