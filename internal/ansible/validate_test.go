package ansible

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/internal/jsonvalue"
)

type state string

type vm struct {
	waiting
	Name     string   `option:"name,required" aliases:"vm,guest"`
	State    state    `option:"state" default:"present" choices:"present,absent,moved"`
	Force    *bool    `option:"force"`
	Node     string   `option:"node"`
	Zone     string   `option:"zone"`
	Running  *bool    `option:"running"`
	Strategy string   `option:"strategy" choices:"always,off"`
	User     string   `option:"user"`
	Password string   `option:"password,no_log" aliases:"pass"`
	Modes    []string `option:"modes" choices:"read,write"`
	Spec     dict     `option:"spec"`
	Source   *source  `option:"source"`
	Disks    []disk   `option:"disks"`
}

func (vm) Rules() Rules {
	return Rules{
		MutuallyExclusive: [][]string{{"running", "strategy"}, {"running", "state"}},
		RequiredIf: []RequiredIf{
			{Option: "state", Value: state("moved"), Requires: []string{"node", "zone"}, Any: true},
			{Option: "force", Value: true, Requires: []string{"node", "zone"}},
		},
		RequiredBy: map[string][]string{"modes": {"user"}},
		Refused:    map[string]string{"cpus": "Write spec.cpus instead."},
	}
}

type source struct {
	Login login  `option:",group"`
	URL   string `option:"url" aliases:"address"`
	Blank bool   `option:"blank"`
}

func (*source) Rules() Rules { return Rules{RequiredOneOf: [][]string{{"url", "blank"}}} }

type disk struct {
	Size int    `option:"size,required"`
	Bus  string `option:"bus" default:"virtio"`
}

func decodeText[O any](t *testing.T, runner *Runner, path, text string) (*O, Given, error) {
	t.Helper()
	raw, err := parseJSONObject([]byte(text))
	require.NoError(t, err)
	return Decode[O](runner, path, raw, nil)
}

func TestValidationErrors(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		`{}`:             "missing required arguments: name",
		`{"name": null}`: "missing required arguments: name",
		`{"running": true, "strategy": "always"}`:  "parameters are mutually exclusive: running|strategy",
		`{"wait": "x", "typo": 1}`:                 "missing required arguments: name",
		`{"cpus": 2}`:                              "Unsupported parameters for (demo) module: cpus. Write spec.cpus instead.",
		`{"name": "a", "state": "x", "user": "u"}`: "value of state must be one of: present, absent, moved, got: x",
		`{"name": "a", "modes": "read,x,y"}`:       "value of modes must be one or more of: read, write. Got no match for: x, y",
		`{"name": "a", "state": "moved"}`:          "state is moved but any of the following are missing: node, zone",
		`{"name": "a", "force": 1, "node": "n"}`:   "force is True but all of the following are missing: zone",
		`{"name": "a", "modes": [], "user": null}`: "missing parameter(s) required by 'modes': user",
		`{"name": "a", "source": {}, "typo": 1}`:   "one of the following is required: url, blank found in source",
		`{"name": "a", "disks": ["size=1", {}]}`:   "missing required arguments: size found in disks[1]",
		`{"name": "a", "state": "x", "wait": "x"}`: "argument 'wait' is of type str and we were unable to convert to bool: " +
			"it is not a valid boolean: write true or false",
		`{"name": "a", "disks": [1]}`: "Elements value for option 'disks' is of type int and we were unable to convert to dict: " +
			"item 1: write a mapping of keys to values",
		`{"name": "a", "source": {"blank": 1, "z": 1}, "stat": null}`: "Unsupported parameters for (demo) module: source.z, stat. " +
			"Supported parameters include: disks, force, modes, name, node, password, running, source, spec, state, strategy, user, " +
			"wait, wait_timeout, zone (guest, pass, vm). Did you mean state for stat?",
	} {
		result := run(t, args, func(*Runner, *vm, *nothing) error {
			t.Errorf("the module ran with %s", args)
			return nil
		})
		assert.Equal(t, dict{"changed": false, "failed": true, "msg": want}, result, args)
	}
}

func TestValidArguments(t *testing.T) {
	t.Parallel()
	no := false
	for args, edit := range map[string]func(*vm){
		`{"name": "a", "vm": null, "state": null, "wait": null, "strategy": null, "source": null, "cpus": null}`: func(*vm) {},

		`{"name": "a", "running": "no", "strategy": null}`: func(m *vm) { m.Running = &no },
		`{"name": "a", "strategy": false}`:                 func(m *vm) { m.Strategy = "off" },
		`{"name": "a", "state": "moved", "zone": 1}`:       func(m *vm) { m.State, m.Zone = "moved", "1" },
		`{"name": "a", "spec": {}, "disks": []}`:           func(m *vm) { m.Spec, m.Disks = dict{}, []disk{} },
		`{"name": "a", "disks": [{"size": "2"}]}`:          func(m *vm) { m.Disks = []disk{{Size: 2, Bus: "virtio"}} },
		`{"name": "a", "source": "address=u host=h"}`:      func(m *vm) { m.Source = &source{URL: "u", Login: login{Host: "h"}} },
	} {
		want := vm{waiting: waiting{Timeout: 600}, Name: "a", State: "present"}
		edit(&want)
		runner := &Runner{}
		got, _, err := decodeText[vm](t, runner, "", args)
		require.NoError(t, err, args)
		assert.Equal(t, want, *got, args)
		assert.Empty(t, runner.Warnings(), args)
	}
}

func TestAnAliasWinsWithAWarning(t *testing.T) {
	t.Parallel()
	runner := &Runner{}
	got, _, err := decodeText[vm](t, runner, "", `{"name": "a", "vm": "b", "source": {"url": "c", "address": "d"}}`)
	require.NoError(t, err)
	assert.Equal(t, []string{"b", "d"}, []string{got.Name, got.Source.URL})
	assert.Equal(t, []string{
		"Both option name and its alias vm are set.", "Both option source.url and its alias source.address are set.",
	}, runner.Warnings())
}

func TestUnknownOptionsCanBeIgnored(t *testing.T) {
	t.Parallel()
	result := run(t, `{"name": "a", "typo": 1, "_ansible_ignore_unknown_opts": true}`, func(*Runner, *vm, *nothing) error { return nil })
	assert.Equal(t, dict{"changed": false}, result)
}

func TestDecodingAnEntry(t *testing.T) {
	t.Parallel()
	raw := dict{"vm": "a", "spec": dict{"cpu": dict{"cores": 2}}, "disks": list{dict{"size": "1"}}}
	before := jsonvalue.Copy(raw)
	got, given, err := Decode[vm](&Runner{}, "vms[3]", raw, dict{"wait": true})
	require.NoError(t, err)
	assert.True(t, got.Wait)
	assert.Equal(t, Given{"name": true, "spec": true, "disks": true, "disks[0].size": true}, given)
	got.Spec["cpu"].(dict)["cores"] = 4
	assert.Equal(t, before, jsonvalue.Copy(raw), "the input is left alone")

	got, _, err = Decode[vm](&Runner{}, "", raw, nil)
	require.NoError(t, err)
	assert.False(t, got.Wait, "one caller's defaults do not reach the next")

	_, _, err = decodeText[vm](t, &Runner{}, "vms[3]", `{"name": "a", "disks": [{}]}`)
	assert.EqualError(t, err, "missing required arguments: size found in vms[3] -> disks[0]")
	_, _, err = decodeText[vm](t, &Runner{}, "vms[3]", `{"name": "a", "typo": 1}`)
	assert.ErrorContains(t, err, "module: vms[3].typo. Supported")
}

type loop struct {
	Next *loop `option:"next"`
}

type strayRule struct{}

func (strayRule) Rules() Rules { return Rules{RequiredOneOf: [][]string{{"ghost"}}} }

func TestDeclarationMistakes(t *testing.T) {
	t.Parallel()
	field := func(value any, tag reflect.StructTag) reflect.Type {
		return reflect.StructOf([]reflect.StructField{{Name: "A", Type: reflect.TypeOf(value), Tag: tag}})
	}
	for want, options := range map[string]reflect.Type{
		`"" is no option name`:           field("", ``),
		`"a-b" is no option name`:        field("", `option:"a" aliases:"a-b"`),
		`the name "a" is declared twice`: field("", `option:"a" aliases:"a"`),
		`the flag "secret" does not`:     field("", `option:"a,secret"`),
		`the flag "path" does not`:       field(0, `option:"a,path"`),
		"cannot have a default":          field("", `option:"a,required" default:"x"`),
		"default: argument 'a'":          field(0, `option:"a" default:"x"`),
		"default: value of a must be":    field("", `option:"a" default:"x" choices:"y"`),
		`choice "x"`:                     field(0, `option:"a" choices:"x"`),
		"only strings and numbers":       field(dict{}, `option:"a" choices:"a=1"`),
		"cannot have the type":           field(map[string]string{}, `option:"a"`),
		"must be structs":                field(&waiting{}, `option:",group"`),
		"contains itself":                reflect.TypeFor[loop](),
		`"ghost" is no option`:           reflect.TypeFor[strayRule](),
	} {
		_, err := Declare(options, nil)
		assert.ErrorContains(t, err, want)
	}
	_, err := Declare(reflect.TypeFor[waiting](), dict{"ghost": 1})
	assert.ErrorContains(t, err, `a default for "ghost", which is no option`)
}
