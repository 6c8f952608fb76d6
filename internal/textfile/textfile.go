// Package textfile finds and reads the files that users name, and turns their bytes into text.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrTooLarge is the error for input past the one limit that all files have.
var ErrTooLarge = errors.New("it is larger than 64 MB")

// ReadAll reads up to the limit.
func ReadAll(from io.Reader) ([]byte, error) {
	const limit = 64 << 20
	content, err := io.ReadAll(io.LimitReader(from, limit+1))
	if len(content) > limit {
		return nil, ErrTooLarge
	}
	return content, err
}

// Read reads a file up to the limit.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadAll(file)
}

// Decode returns UTF-8 without a byte order mark. It reads UTF-8, and UTF-16 with a mark.
func Decode(content []byte) ([]byte, error) {
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), content)
	// The UTF-16 decoder replaces what it cannot read, which would corrupt a Secret. No text has a NUL.
	damage := "\x00\ufffd"
	if bytes.HasSuffix(content, text) {
		damage = "\x00"
	}
	if at := bytes.IndexAny(text, damage); at >= 0 {
		text = text[:at]
	} else if err == nil {
		return text, nil
	}
	return nil, fmt.Errorf("line %d: the text is not valid UTF-8, or UTF-16 with a byte order mark: save it as UTF-8", 1+bytes.Count(text, []byte("\n")))
}
