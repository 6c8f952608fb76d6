package textfile

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReads(t *testing.T) {
	for content, want := range map[string]string{
		"":                                 "",
		"é\r\n":                            "é\r\n",
		"\ufeffé":                          "é",
		"\ufeffa\ufffd":                    "a\ufffd",
		"\xff\xfe\xe9\x00\x3d\xd8\x00\xde": "é😀",
		"\xfe\xff\x00\xe9":                 "é",
	} {
		text, err := Decode([]byte(content))
		require.NoError(t, err, "%q", content)
		assert.Equal(t, want, string(text))
	}
}

func TestRefusesWhatItWouldHaveToGuessOrReplace(t *testing.T) {
	for name, c := range map[string]struct{ content, line string }{
		"Windows-1252":              {"a\nb\xe9\n", "line 2"},
		"a bad byte after the mark": {"\ufeffa\xe9", "line 1"},
		"UTF-16 without a mark":     {"a\x00:\x00", "line 1"},
		"UTF-16 cut short":          {"\xff\xfea\x00\n\x00:", "line 2"},
		"half a surrogate pair":     {"\xff\xfe\x3d\xd8a\x00", "line 1"},
		"UTF-32":                    {"\xff\xfe\x00\x00a\x00\x00\x00", "line 1"},
		"UTF-32, big-endian":        {"\x00\x00\xfe\xff\x00\x00\x00a", "line 1"},
	} {
		_, err := Decode([]byte(c.content))
		assert.ErrorContains(t, err, "save it as UTF-8", name)
		assert.ErrorContains(t, err, c.line+":", name)
	}
}
