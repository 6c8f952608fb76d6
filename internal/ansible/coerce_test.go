package ansible

import (
	"fmt"
	"os/user"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

type list = []any

// refused stands in a table for a value that must fail.
type refused struct{}

func TestCoercion(t *testing.T) {
	t.Parallel()
	tables := []struct {
		option Option
		cases  map[string]any
	}{
		{Option{Type: TypeStr}, map[string]any{
			`"a"`: "a", `""`: "", `true`: "True", `false`: "False", `7`: "7", `1.0`: "1.0", `1.5`: "1.5", `1e16`: "1e+16",
			`0.00001`: "1e-05", `["a"]`: "['a']", `{"k": [1, null, "it's\n"]}`: `{'k': [1, None, "it's\n"]}`,
			`123456789012345678901234567890`: "123456789012345678901234567890",
		}},
		{Option{Type: TypeBool}, map[string]any{
			`true`: true, `"y"`: true, `" YES "`: true, `"On"`: true, `"1"`: true, `"True"`: true, `"t"`: true, `1`: true, `1.0`: true,
			`false`: false, `"n"`: false, `"No"`: false, `"off"`: false, `"0"`: false, `"FALSE"`: false, `"f"`: false, `0`: false,
			`2`: refused{}, `""`: refused{}, `"maybe"`: refused{}, `"1.0"`: refused{}, `[true]`: refused{}, `{}`: refused{},
		}},
		{Option{Type: TypeInt}, map[string]any{
			`5`: int64(5), `5.0`: int64(5), `" 5 "`: int64(5), `"5.0"`: int64(5), `"1e3"`: int64(1000), `"1_000"`: int64(1000),
			`"-010"`: int64(-10), `true`: int64(1), `"0e5"`: int64(0), `"9007199254740993"`: int64(9007199254740993),
			`9007199254740993`: int64(9007199254740993), `5.5`: refused{}, `""`: refused{}, `"0x10"`: refused{}, `"4/2"`: refused{},
			`"1.00000000000000000001"`: refused{}, `"1e-999999999"`: refused{}, `"1e999999999"`: refused{}, `"inf"`: refused{},
			`9223372036854775808`: refused{}, `[1]`: refused{},
		}},
		{Option{Type: TypeFloat}, map[string]any{
			`2`: 2.0, `0.5`: 0.5, `" 1e-1 "`: 0.1, `"nan"`: refused{}, `"0x1p2"`: refused{}, `"30s"`: refused{},
		}},
		{Option{Type: TypeList, Elements: TypeStr}, map[string]any{
			`["a", 1]`: list{"a", "1"}, `[]`: list{}, `"a, b"`: list{"a", " b"}, `""`: list{""}, `3`: list{"3"}, `true`: list{"True"},
			`{"a": 1}`: refused{}, `["a", null]`: refused{},
		}},
		{Option{Type: TypeList, Elements: TypeInt}, map[string]any{`"1, 2"`: list{int64(1), int64(2)}, `["x"]`: refused{}}},
		{Option{Type: TypeList, Elements: TypeRaw}, map[string]any{`[1, null]`: list{int64(1), nil}}},
		{Option{Type: TypeDict}, map[string]any{
			`{"a": "1", "b": null}`:           dict{"a": "1", "b": nil},
			`"{\"a\": [1, 2.0, true]}"`:       dict{"a": list{int64(1), 2.0, true}},
			`"{'a': (1, None), 2: u'\\xe9'}"`: dict{"a": list{int64(1), nil}, "2": "é"},
			`"a=1, b='x y' c=\\,=d"`:          dict{"a": "1", "b": "x y", "c": ",=d"},
			`"{'a': 'x' \"y\"}"`:              dict{"a": "xy"},
			`"a=1 b"`:                         refused{}, `"word"`: refused{}, `""`: refused{}, `"{'a': true}"`: refused{},
			`"{1, 2}"`: refused{}, `"{'a': 010}"`: refused{}, `"{'a': 1} x"`: refused{}, `[]`: refused{}, `1`: refused{},
		}},
		{Option{Type: TypeRaw}, map[string]any{`"1"`: "1", `[1, 1.0]`: list{int64(1), 1.0}}},
	}
	for _, table := range tables {
		for input, want := range table.cases {
			args, err := parseJSONObject(fmt.Appendf(nil, `{"value": %s}`, input))
			require.NoError(t, err)
			got, err := table.option.coerce(args["value"], nil)
			if want == (refused{}) {
				assert.ErrorContains(t, err, "we were unable to convert to", "%s as %s gave %#v", input, table.option.Type, got)
			} else if assert.NoError(t, err, "%s as %s", input, table.option.Type) {
				assert.Equal(t, want, got, "%s as %s", input, table.option.Type)
			}
		}
	}
}

func TestPathsAreExpanded(t *testing.T) {
	t.Setenv("HOME", "/home/me/")
	t.Setenv("FOLDER", "~/disks")
	cases := map[string]string{
		"~": "/home/me", "~/a": "/home/me/a", "a/~": "a/~", "~no-such-user/a": "~no-such-user/a",
		"$FOLDER/a": "/home/me/disks/a", "${FOLDER}a": "/home/me/disksa", "$FOLDERa": "$FOLDERa",
		"${VIRTGO_UNSET}/$": "${VIRTGO_UNSET}/$", "${FOLDER": "${FOLDER",
	}
	if root, err := user.Lookup("root"); err == nil {
		cases["~root/a"] = root.HomeDir + "/a"
	}
	for path, want := range cases {
		got, err := (&Option{Type: TypePath}).coerce(path, nil)
		require.NoError(t, err)
		assert.Equal(t, want, got, path)
	}
}

// The controller turns a templated value into text when it is part of a string, and old ones always may.
func TestValuesSurviveBeingSentAsText(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		for option, value := range map[*Option]any{
			{Type: TypeInt}:   rapid.Int64().Draw(t, "int"),
			{Type: TypeFloat}: rapid.Float64().Draw(t, "float"),
			{Type: TypeBool}:  rapid.Bool().Draw(t, "bool"),
			{Type: TypeDict}:  anyDict(3).Draw(t, "dict"),
		} {
			got, err := option.coerce(pythonStr(value), nil)
			require.NoError(t, err)
			require.Equal(t, value, got)
		}
	})
}
