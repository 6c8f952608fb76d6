package manifest

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func asJSON(t *testing.T, value any) string {
	t.Helper()
	encoded, err := json.Marshal(value)
	require.NoError(t, err)
	return string(encoded)
}

var readable = map[string]struct{ text, want string }{
	"nothing":              {"", `null`},
	"only comments":        {"# a\n---\n# b\n---\n", `null`},
	"empty documents":      {"---\n---\na: 1\n...\n---\n# c\n---\nnull\n--- # d\nb: 2", `[{"a":1},{"b":2}]`},
	"directive":            {"%YAML 1.1\n---\na: 1", `[{"a":1}]`},
	"YAML 1.2 directive":   {"%YAML 1.2\n---\na: 1", `[{"a":1}]`},
	"separator in text":    {"a: |\n  ---\n  b\n", `[{"a":"---\nb\n"}]`},
	"joined Windows files": {"\ufeffa: |\r\n  x\r\n\ufeff---\r\nb: 2\r\n", `[{"a":"x\n"},{"b":2}]`},
	"sequence":             {"- a: 1\n- b: 2", `[{"a":1},{"b":2}]`},
	"flow style":           {"{a: yes}\n---\n{b: 2}", `[{"a":true},{"b":2}]`},
	"keys":                 {"8080: a\nno: b\n1.10: c\n'<<': d", `[{"8080":"a","no":"b","1.10":"c","<<":"d"}]`},
	"merge keys":           {"a: &a {p: 1, q: 1}\nb: &b {q: 2, r: 2}\nc: {p: 3, <<: [*a, *b]}", `[{"a":{"p":1,"q":1},"b":{"q":2,"r":2},"c":{"p":3,"q":1,"r":2}}]`},
	"JSON with tabs":       {"{\n\t\"a\":\t\"\\ud83d\\ude00\\/\",\n\t\"b\": [1e3, null]\n}", `[{"a":"😀/","b":[1000,null]}]`},
	"concatenated JSON":    {`{"a":1}{"b":2}` + "\n" + `[{"c":3}]`, `[{"a":1},{"b":2},{"c":3}]`},
	"JSON documents":       {"{\"a\":1}\n---\n{\n\t\"b\":2,\n}", `[{"a":1},{"b":2}]`},
	"List":                 {"kind: List\nitems: [{kind: A}, {kind: List, items: [{kind: B}]}]", `[{"kind":"A"},{"kind":"B"}]`},
	"empty List":           {"kind: List\nitems:", `null`},
	"list from the API":    {"apiVersion: v1\nkind: PodList\nitems: [{a: 1}]", `[{"apiVersion":"v1","kind":"Pod","a":1}]`},
	"kind ending in List":  {"kind: AllowList\nmetadata: {name: a}\nitems: [b]", `[{"kind":"AllowList","metadata":{"name":"a"},"items":["b"]}]`},
}

func TestParse(t *testing.T) {
	t.Parallel()
	for name, test := range readable {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			objects, err := new(Reader).Parse([]byte(test.text))
			require.NoError(t, err)
			assert.JSONEq(t, test.want, asJSON(t, objects))
		})
	}
}

func TestScalars(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]any{
		"yes": true, "Off": false, "'yes'": "yes", "y": "y", "~": nil, "": nil,
		"0644": int64(420), "0o644": int64(420), "0x1F": int64(31), "1_000": int64(1000), "-9007199254740993": int64(-9007199254740993),
		"1.5": 1.5, ".5": 0.5, "1e+06": 1e6, "1234e56": "1234e56", "089": "089", "1.2.3": "1.2.3", "10Gi": "10Gi", ".inf": ".inf",
		"2024-01-02": "2024-01-02", "2024-01-02T03:04:05Z": "2024-01-02T03:04:05Z", "52:54:00:12:34:56": "52:54:00:12:34:56",
		"123456789012345678901234": "123456789012345678901234", "=": "=", "-_": "-_",
		"!!str 1": "1", `!!int "1"`: int64(1), "!!float 1": 1.0, "!!binary aGk=": "hi", "!unsafe '{{ a }}'": "{{ a }}",
	} {
		objects, err := new(Reader).Parse([]byte("value: " + text))
		require.NoError(t, err, text)
		assert.Equal(t, want, objects[0]["value"], text)
	}
}

var unreadable = map[string]struct{ text, want string }{
	"duplicate key":       {"a: 1\n---\nb:\n  c: hunter2\n  c: hunter2", `line 5: the key "c" is given twice, first on line 4`},
	"duplicate number":    {"1: a\n'1': b", `line 2: the key "1" is given twice`},
	"missing separator":   {"apiVersion: v1\napiVersion: v1", "line 2: the key \"apiVersion\" is given twice, first on line 1: put a line with ---"},
	"duplicate JSON key":  {"{\"a\": 1}\n{\"b\": 1,\n\"b\": \"hunter2\"}", `line 3: the key "b" is given twice, first on line 2`},
	"bad indentation":     {"a: 1\n---\nb:\n  c: 1\n  d:\n    e: 1\n   f: hunter2\ng: 1\n", "line 7: invalid YAML: did not find expected key"},
	"fault on line one":   {"a: b: hunter2\nc: 1", "line 1: invalid YAML: mapping values are not allowed"},
	"tab":                 {"a:\r\n  b: 1\r\n\tc: hunter2\r\nd: 1", "line 3: invalid YAML: the line is indented with a tab"},
	"code fence":          {"```yaml\na: 1\n```", "line 1: invalid YAML: the line is a Markdown code fence"},
	"no-break space":      {"a:\u00a0hunter2\nb: 1", "line 2: invalid YAML: a colon here or on the line before is followed by a no-break space"},
	"comment in JSON":     {"// note\n{\n\"a\": 1}", "// does not start a comment"},
	"open quote":          {"a: 1\nb: 'hunter2\nc: 1\nd: 1\n", "line 2: invalid YAML: a quote is not closed"},
	"open bracket":        {"a: 1\nb: [hunter2\nc: 1\nd: 1\n", "line 2: invalid YAML: did not find expected ',' or ']'"},
	"value with a star":   {"a: 1\nb: *hunter2\nc: 1", "line 2: invalid YAML: an alias names no anchor"},
	"value with a bang":   {"a: 1\nb: !hunter2\nc: 1", "line 2: unknown YAML tag"},
	"wrong tag":           {"a: !!int hunter2", "line 1: the value does not fit its tag !!int"},
	"vault":               {"a: !vault |\n  hunter2", "line 1: a !vault value"},
	"control character":   {"a: 1\nb: hunter2\x01\nc: 1", "line 2: invalid YAML: control characters"},
	"template":            {"a: 1\nb: {{ hunter2 }}", "line 2: a key must be text, not a mapping or a list: if the text is a Jinja template"},
	"bad merge":           {"a:\n  <<: hunter2", "line 2: the merge key"},
	"JSON without comma":  {"{\n\"a\": \"hunter2\"\n\"b\": 1\n}", "line 3: invalid JSON"},
	"JSON cut short":      {"{\n\"a\": \"hunter2\"", "line 2: invalid JSON"},
	"JSON extra bracket":  {"{\"a\": 1}\n}", "line 2: invalid JSON"},
	"plain text":          {"a: 1\n---\nhunter2", "line 3: expected an object"},
	"bad List item":       {"kind: List\nitems: [{}, hunter2]", "line 1: item 2: expected an object"},
	"Latin-1":             {"a: 1\nb: hunter2\xe9\n", "line 2: the text is not valid UTF-8"},
	"UTF-16 cut short":    {"\xff\xfea\x00:", "save it as UTF-8"},
	"alias inside itself": {"a: &a\n  <<: *a", "nested more than 100 deep"},
}

func TestParseErrorsNameTheLineAndNoValue(t *testing.T) {
	t.Parallel()
	for name, test := range unreadable {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			objects, err := new(Reader).Parse([]byte(test.text))
			require.ErrorContains(t, err, test.want)
			assert.NotContains(t, err.Error(), "hunter2")
			assert.Nil(t, objects)
		})
	}
}

func TestNestingLimit(t *testing.T) {
	t.Parallel()
	for _, opening := range []string{`{"a": `, `{a: `} {
		nested := func(depth int) string { return strings.Repeat(opening, depth) + "1" + strings.Repeat("}", depth) }
		objects, err := Objects(nested(100))
		require.NoError(t, err)
		_, err = Objects(objects[0])
		require.NoError(t, err)
		for _, tooDeep := range []any{nested(101), nested(20000), map[string]any{"a": objects[0]}} {
			_, err = Objects(tooDeep)
			require.ErrorIs(t, err, errTooDeep)
		}
	}
}

func TestAliasLimit(t *testing.T) {
	t.Parallel()
	for _, seed := range []string{"x", strings.Repeat("x", 1<<16)} {
		var bomb strings.Builder
		bomb.WriteString("l0: &l0 " + seed + "\n")
		for level := range 12 {
			fmt.Fprintf(&bomb, "l%d: &l%[1]d [%s]\n", level+1, strings.Repeat(fmt.Sprintf("*l%d,", level), 9))
		}
		_, err := Objects(bomb.String())
		require.ErrorContains(t, err, "aliases expand to more than")
	}

	fleet, err := Objects("- &vm {spec: [" + strings.Repeat("value,", 200) + "]}\n" + strings.Repeat("- *vm\n", 999))
	require.NoError(t, err)
	require.Len(t, fleet, 1000)
	fleet[0]["spec"].([]any)[0] = "changed"
	assert.Equal(t, "value", fleet[1]["spec"].([]any)[0], "aliases share memory")
}

func TestObjects(t *testing.T) {
	t.Parallel()
	item := map[string]any{"a": int64(1)}
	objects, err := Objects([]any{map[string]any{"kind": "PodList", "items": []any{item}}, nil, "b: 2\n---\nc: 3", []any{item}})
	require.NoError(t, err)
	assert.JSONEq(t, `[{"kind":"Pod","a":1},{"b":2},{"c":3},{"a":1}]`, asJSON(t, objects))
	assert.Equal(t, map[string]any{"a": int64(1)}, item, "the input changed")

	_, err = Objects([]any{item, "a: 1\na: 2"})
	require.ErrorContains(t, err, "item 2: line 2: ")
	_, err = Objects(true)
	require.ErrorContains(t, err, "expected an object")
}

func TestStripServerFields(t *testing.T) {
	t.Parallel()
	objects, err := Objects(`
kind: VirtualMachine
metadata:
  name: web
  uid: d6f642cf
  resourceVersion: "426"
  generation: 1
  creationTimestamp: 2024-01-02T03:04:05Z
  managedFields: [{manager: kubectl}]
  annotations: {kubectl.kubernetes.io/last-applied-configuration: "{}", kubevirt.io/latest-observed-api-version: v1}
spec:
  template: {metadata: {creationTimestamp: null}}
  dataVolumeTemplates: [{metadata: {name: root, creationTimestamp: null}}]
status: {ready: true}
---
metadata: {annotations: {mine: a, deployment.kubernetes.io/revision: "2"}, finalizers: [b]}
data: {status: c, uid: d}
---
kind: Bare`)
	require.NoError(t, err)
	for _, object := range objects {
		StripServerFields(object, "kubevirt.io/latest-observed-api-version")
	}
	assert.JSONEq(t, `[
		{"kind":"VirtualMachine","metadata":{"name":"web"},
		 "spec":{"template":{"metadata":{}},"dataVolumeTemplates":[{"metadata":{"name":"root"}}]}},
		{"metadata":{"annotations":{"mine":"a"},"finalizers":["b"]},"data":{"status":"c","uid":"d"}},
		{"kind":"Bare"}]`, asJSON(t, objects))
}
