package schema

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestValidate(t *testing.T) {
	t.Parallel()
	const domain = "domain: {devices: {}}, "
	for name, test := range map[string]struct {
		fields string
		want   []string
	}{
		"newer fields and values": {fields: `domain: {rebootPolicy: X, devices: {disks: [{name: a, disk: {bus: future}}]}}, volumes: [{name: a, containerPath: {}}]`},
		"null and empty siblings": {fields: domain + `hostname: null, volumes: [{name: a, secret: null, cloudInitNoCloud: {userData: "", secretRef: {name: s}}}]`},
		"what the cluster stores": {fields: `domain: {devices: {}, machine: {}, memory: {guest: 512m}, clock: {utc: {}, timezone: UTC}}`},
		"no domain":               {"", []string{"domain is required"}},
		"missing fields":          {domain + `volumes: [{name: a, containerDisk: {image: i}}, {containerDisk: {}}]`, []string{"volumes[1].containerDisk.image is required", "volumes[1].name is required"}},
		"two sources": {domain + `volumes: [{name: a, secret: {}}, {name: b, secret: {}, configMap: {}}]`, []string{
			"volumes[1] has configMap and secret, which exclude each other: keep one, and remove the rest or set it to null",
		}},
		"types, ranges and formats": {`nodeSelector: {"a.io/b c~%": 1}, domain: {memory: {guest: 1GB}, devices: {interfaces: [{name: a, macAddress: zz, ports: [{port: 70000}]}]}}`, []string{
			`domain.devices.interfaces[0].macAddress must be a MAC address in quotes, such as "02:00:00:12:34:56", not "zz"`,
			"domain.devices.interfaces[0].ports[0].port must be a whole number of 65535 or less, not 70000",
			`domain.memory.guest must be a size such as 512Mi or 10Gi, not "1GB"`,
			`nodeSelector["a.io/b c~%"] must be text, not 1`,
		}},
		"base64": {domain + `volumes: [{name: a, cloudInitNoCloud: {userDataBase64: hunter2}}]`, []string{
			"volumes[0].cloudInitNoCloud.userDataBase64 must be text in base64: apply the b64encode filter, or give the text in the field without Base64 in its name",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := sentences(t, Validate(vmWith(t, test.fields)))
			for i := range got {
				got[i] = strings.TrimPrefix(got[i], vmiSpec+".")
			}
			assert.Equal(t, test.want, got)
		})
	}
}

func TestValidateLeavesOtherKindsToTheCluster(t *testing.T) {
	t.Parallel()
	require.NoError(t, Validate(map[string]any{"apiVersion": "other.example/v1", "kind": "VirtualMachine"}))
	require.EqualError(t, Validate(map[string]any{"apiVersion": "kubevirt.io/v1", "kind": "VirtualMachine"}), "spec is required")
}

// Whatever the whole embedded schema refuses, the excerpt must refuse and explain.
func TestValidateFindsWhatTheWholeSchemaFinds(t *testing.T) {
	t.Parallel()
	whole, err := compileText(document)
	require.NoError(t, err)
	random := rand.New(rand.NewPCG(5, 6))
	compared := 0
	for range 20 {
		vm := Canonical(map[string]any{
			"apiVersion": "kubevirt.io/v1", "kind": "VirtualMachine", "spec": randomValue(random, definition("VirtualMachineSpec")),
		})
		var failure *jsonschema.ValidationError
		if err := whole.Validate(vm); err != nil {
			require.ErrorAs(t, err, &failure)
			want := sentences(t, explain(definition("VirtualMachine"), vm, failure))
			assert.Subset(t, sentences(t, Validate(vm)), want)
			compared += len(want)
		}
	}
	assert.Positive(t, compared)
}

func TestManyVMsAtOnce(t *testing.T) {
	t.Parallel()
	vm := ordinaryVM(t)
	var group sync.WaitGroup
	for i := range 50 {
		group.Go(func() {
			var typer Typer
			typed := typer.Object("definition", vm)
			typed["metadata"].(map[string]any)["name"] = fmt.Sprint("web-", i)
			assert.NoError(t, typer.Err())
			assert.NoError(t, Validate(Canonical(typed)))
		})
	}
	group.Wait()
	assert.Equal(t, ordinaryVM(t), vm)
}
