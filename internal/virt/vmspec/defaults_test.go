package vmspec

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
)

func TestOverDefaults(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ defaults, own, want string }{
		"mappings merge":       {`{labels: {a: b, c: d}, memory: 1Gi}`, `{labels: {c: e}}`, `{labels: {a: b, c: e}, memory: 1Gi}`},
		"a list replaces":      {`{disks: [{name: a}]}`, `{disks: [{name: b}]}`, `{disks: [{name: b}]}`},
		"null drops an option": {`{memory: 1Gi}`, `{memory: null}`, `{memory: null}`},
		"inner nulls stay":     {`{labels: {a: b, c: null}}`, `{labels: {a: null}}`, `{labels: {a: null, c: null}}`},
		"no kind without name": {`{instancetype: {name: a}}`, `{instancetype: {name: "", kind: b}}`, `{instancetype: {name: a}}`},
		"exclusive options":    {`{run_strategy: Always, generate_name: a}`, `{running: false, name: b}`, `{running: false, name: b}`},
		"exclusive fields": {
			`{spec: {domain: {firmware: {bootloader: {bios: {}}}}}}`, `{spec: {domain: {firmware: {bootloader: {efi: {}}}}}}`,
			`{spec: {domain: {firmware: {bootloader: {efi: {}}}}}}`,
		},
		"definitions as text and under an alias": {
			`{inline: "spec: {running: true}"}`, `{definition: {metadata: {name: a}}}`, `{definition: {metadata: {name: a}, spec: {running: true}}}`,
		},
	} {
		defaults := objecttest.Parse(t, c.defaults)
		assert.Equal(t, objecttest.Parse(t, c.want), object.Object(OverDefaults(defaults, objecttest.Parse(t, c.own))), name)
		assert.Equal(t, objecttest.Parse(t, c.defaults), defaults, name)
	}
}

func TestABlankCancelsNoDefault(t *testing.T) {
	defaults := objecttest.Parse(t, `{namespace: ns, memory: 1Gi, run_strategy: Always, instancetype: {name: a}, cloud_init_nocloud: {userData: a}, labels: {a: b}}`)
	own := objecttest.Parse(t, `{namespace: "", memory: " ", running: "", instancetype: {name: ""}, cloud_init_nocloud: {userData: "", networkData: b}, labels: {a: ""}}`)
	assert.Equal(t,
		objecttest.Parse(t, `{namespace: "", memory: 1Gi, run_strategy: Always, instancetype: {name: a}, cloud_init_nocloud: {userData: a, networkData: b}, labels: {a: ""}}`),
		object.Object(OverDefaults(defaults, own)))
}
