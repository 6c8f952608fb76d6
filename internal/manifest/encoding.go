package manifest

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const byteOrderMark = "\ufeff"

// decodeText returns UTF-8 with \n line ends and no byte order marks.
func decodeText(data []byte) (string, error) {
	if wide := wideEncoding(data); wide != nil {
		decoded, err := wide.NewDecoder().Bytes(data)
		// The decoder replaces what it cannot read, which shows on the way back.
		if encoded, _ := wide.NewEncoder().Bytes(decoded); err != nil || !bytes.Equal(encoded, data) {
			return "", errors.New("the text looks like UTF-16 or UTF-32 but is damaged or cut short: save it as UTF-8")
		}
		data = decoded
	}
	text := strings.ReplaceAll(strings.ReplaceAll(string(data), "\r\n", "\n"), "\r", "\n")
	// Files that were joined have a mark at the start of each.
	text = strings.ReplaceAll(strings.TrimLeft(text, byteOrderMark), "\n"+byteOrderMark, "\n")
	// DOS tools end a file with Ctrl-Z.
	text = strings.TrimSuffix(text, "\x1a")

	number := 0
	for line := range strings.Lines(text) {
		number++
		if !utf8.ValidString(line) {
			return "", atLine(number, errors.New("the text is not valid UTF-8: save the file as UTF-8"))
		}
	}
	return text, nil
}

// wideEncoding goes by the byte order mark, or else by the zero bytes of the first character, which is ASCII in any manifest.
func wideEncoding(data []byte) encoding.Encoding {
	start := string(data[:min(len(data), 4)])
	switch {
	case start == "\xff\xfe\x00\x00", len(start) == 4 && start[1:] == "\x00\x00\x00":
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case strings.HasPrefix(start, "\x00\x00"):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case strings.HasPrefix(start, "\xff\xfe"), len(start) > 1 && start[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case strings.HasPrefix(start, "\xfe\xff"), strings.HasPrefix(start, "\x00"):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	default:
		return nil
	}
}
