package ansible

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"virtgo.kubevirt/internal/textfile"
)

// anyText favours the characters that mean something to a parser.
func anyText() *rapid.Generator[string] {
	return rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("ab1 ,=:{}[]<'\"\\\n\u0085é"))))
}

func anyDict(depth int) *rapid.Generator[dict] {
	values := []*rapid.Generator[any]{
		rapid.Just[any](nil), rapid.Bool().AsAny(), rapid.Int64().AsAny(), rapid.Float64().AsAny(), anyText().AsAny(),
	}
	if depth > 0 {
		values = append(values, anyDict(depth-1).AsAny(), rapid.SliceOfN(rapid.OneOf(values...), 0, 3).AsAny())
	}
	return rapid.MapOfN(anyText(), rapid.OneOf(values...), 0, 4)
}

func nested(depth int) string {
	return `{"a":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
}

func TestArgsThatAreRefused(t *testing.T) {
	t.Parallel()
	for input, want := range map[string]string{
		"":              "found nothing",
		"name=vm":       "invalid JSON at byte 2",
		`{"a": 1`:       "invalid JSON",
		`{"a": 1} {}`:   "more text follows byte 8",
		`["a"]`:         "found a value of type list",
		`null`:          "found a value of type NoneType",
		nested(101):     "nested deeper than 100",
		nested(500_000): "nested deeper than 100",
	} {
		_, err := ReadArgs(strings.NewReader(input))
		assert.ErrorContains(t, err, want)
	}
}

func TestArgsThatAreRead(t *testing.T) {
	t.Parallel()
	for _, input := range []string{nested(100), "\ufeff{\"a\": 1}\r\n", `{"a": "\"` + strings.Repeat("[", 200) + `"}`} {
		args, err := ReadArgs(strings.NewReader(input))
		require.NoError(t, err)
		assert.Contains(t, args, "a")
	}
}

func TestReadingStopsAtTheSizeLimit(t *testing.T) {
	t.Parallel()
	megabyte := strings.Repeat(" ", 1<<20)
	var parts []io.Reader
	for range 65 {
		parts = append(parts, strings.NewReader(megabyte))
	}
	_, err := ReadArgs(io.MultiReader(append(parts, iotest.ErrReader(io.ErrUnexpectedEOF))...))
	assert.ErrorIs(t, err, textfile.ErrTooLarge)
}

func TestDictStringsHaveTheDepthLimitToo(t *testing.T) {
	t.Parallel()
	_, err := toDict(strings.ReplaceAll(nested(100), `"`, "'"))
	require.NoError(t, err)
	for _, text := range []string{nested(101), "{'a':" + strings.Repeat("(", 500_000)} {
		_, err = toDict(text)
		assert.ErrorIs(t, err, errTooDeep)
	}
}

func TestQuotedPairsAreReadBack(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.MapOfN(rapid.StringMatching(`[a-z./]+`), anyText().AsAny(), 1, 4).Draw(t, "pairs")
		var text string
		for key, value := range want {
			text += fmt.Sprintf(`%s="%s", `, key, strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value.(string)))
		}
		got, err := parseKeyValues(text)
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
}

func FuzzArgs(f *testing.F) {
	for _, seed := range []string{
		`{}`, `{"name": "a", "state": "absent", "force": "yes"}`, `{"name": 1, "disks": [{"size": "1"}, "size=2"], "source": {"url": []}}`,
		`{"name": "a", "password": "\"", "_ansible_verbosity": 4}`, `{"disks": [null], "_ansible_verbosity": 3}`, `{"_virtgo_module": "x"}`,
		`{"_ansible_check_mode": []}`, `{"name": "\ud800"`, "}{", nested(101),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, args string) {
		result := run(t, args, func(_ *Runner, opts *vm, result *struct{ Seen *vm }) error {
			result.Seen = opts
			return nil
		})
		assert.NotContains(t, result, "exception")
		assert.NotContains(t, fmt.Sprint(result["msg"]), "cannot encode the result")
		assert.NotEqual(t, result["failed"] == true, result["Seen"] != nil, "either it ran or it failed")
	})
}

func FuzzKeyValues(f *testing.F) {
	for _, seed := range []string{"a=1", `a="x, y" b='"',c=\ `, "=", `a="`, `a=\`, "a=1 b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		pairs, err := parseKeyValues(text)
		assert.NotEqual(t, err != nil, len(pairs) > 0, "either pairs or an error")
		for key := range pairs {
			assert.NotContains(t, key, "=")
		}
	})
}

func FuzzDictLiteral(f *testing.F) {
	for _, seed := range []string{
		"{}", `{'a': [1, -2.5e3, (None,), (True)], "b": {0x1f: u'\x41\101\u00e9\q'},}`, "{'a': 1_0}", "{'a': '\\", "{(): 1}", "{'a': 1e999}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := parseDictLiteral(text)
		if err != nil || !utf8.ValidString(text) {
			return
		}
		_, err = json.Marshal(parsed)
		require.NoError(t, err)
		again, err := parseDictLiteral(pythonStr(parsed))
		require.NoError(t, err)
		assert.Equal(t, parsed, again)
	})
}
