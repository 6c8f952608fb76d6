package schema

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/internal/kube/object"
)

func TestTyperConverts(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ path, given, want string }{
		"integers":            {".domain.cpu", `{cores: "2", sockets: " 4 ", threads: "2.0"}`, `{cores: 2, sockets: 4, threads: 2}`},
		"booleans":            {".domain.devices", `{autoattachVSOCK: "yes", disableHotplug: "False", blockMultiQueue: 1}`, `{autoattachVSOCK: true, disableHotplug: false, blockMultiQueue: true}`},
		"text":                {"", `{hostname: 101, subdomain: "007", nodeSelector: {gpu: true, rack: "yes"}}`, `{hostname: "101", subdomain: "007", nodeSelector: {gpu: "true", rack: "yes"}}`},
		"quantities":          {".domain.resources.requests", `{cpu: 0.5, memory: 1024Mi, a.io/gpu: 1, hugepages-2Mi: 0}`, `{cpu: "0.5", memory: 1024Mi, a.io/gpu: "1", hugepages-2Mi: "0"}`},
		"stored 1.2Gi":        {".domain.memory.guest", `1288490188800m`, `1288490188800m`},
		"port by number":      {".readinessProbe", `{tcpSocket: {port: "22"}}`, `{tcpSocket: {port: 22}}`},
		"port by name":        {".readinessProbe", `{httpGet: {port: http}}`, `{httpGet: {port: http}}`},
		"nulls":               {"", `{domain: {cpu: null, memory: {guest: null}}, nodeSelector: {a: null}}`, `{domain: {cpu: null, memory: {guest: null}}, nodeSelector: {a: null}}`},
		"newer fields":        {".domain", `{rebootPolicy: Terminate, future: {count: "2", list: [null]}}`, `{rebootPolicy: Terminate, future: {count: "2", list: [null]}}`},
		"unknown path":        {".future.count", `"2"`, `"2"`},
		"list":                {".domain.devices.disks", `[{bootOrder: "1", serial: 1234}]`, `[{bootOrder: 1, serial: "1234"}]`},
		"list item":           {".domain.devices.disks[]", `{bootOrder: "1"}`, `{bootOrder: 1}`},
		"field of item":       {".volumes.cloudInitNoCloud", `{userData: {a: 1}, networkData: {version: 2}}`, `{userData: "#cloud-config\na: 1\n", networkData: "version: 2\n"}`},
		"MAC read in base 60": {".domain.devices.interfaces.macAddress", `41135085296`, `"52:54:00:12:34:56"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var typer Typer
			given := parse(t, test.given)
			assert.Equal(t, parse(t, test.want), typer.Value("option", VirtualMachine, vmiSpec+test.path, given))
			require.NoError(t, typer.Err())
			assert.Empty(t, typer.Warnings())
			assert.Equal(t, parse(t, test.given), given, "the input changed")
		})
	}
}

func TestTyperReportsEveryFault(t *testing.T) {
	t.Parallel()
	var typer Typer
	typer.Value("spec", VirtualMachine, vmiSpec, parse(t, `
domain:
  cpu: {cores: two, sockets: -1, threads: 1.5, maxSockets: 4294967296, dedicatedCpuPlacement: maybe}
  memory: {guest: 1GB, maxGuest: 512m}
  resources: {requests: {memory: 2048, cpu: lots}}
  devices:
    disks: {name: root}
    rng: true
    interfaces: [null, {macAddress: 525400123456}]
  machine: q35
`))
	typer.Labels("labels", map[string]any{"app.kubernetes.io/name": []any{"a"}})
	assert.Equal(t, []string{
		`spec.domain.cpu.cores must be a whole number of 0 or more, not "two"`,
		`spec.domain.cpu.dedicatedCpuPlacement must be true or false, not "maybe"`,
		`spec.domain.cpu.maxSockets must be a whole number of 4294967295 or less, not 4294967296`,
		`spec.domain.cpu.sockets must be a whole number of 0 or more, not -1`,
		`spec.domain.cpu.threads must be a whole number of 0 or more, not 1.5`,
		`spec.domain.devices.disks must be a list, not a mapping`,
		`spec.domain.devices.interfaces[0] must be a mapping, not null`,
		`spec.domain.devices.interfaces[1].macAddress must be a MAC address in quotes, such as "02:00:00:12:34:56", not 525400123456`,
		`spec.domain.devices.rng must be an empty mapping, written {}, not true`,
		`spec.domain.machine must be a mapping (keys: type), not text`,
		`spec.domain.memory.guest must be a size such as 512Mi or 10Gi, not "1GB": write 1Gi (powers of 1024) or 1G (powers of 1000)`,
		`spec.domain.memory.maxGuest is 512m, which means 512 millibytes (thousandths of a byte): write 512Mi`,
		`spec.domain.resources.requests.cpu must be a quantity such as 2, 0.5 or 500m, not "lots"`,
		`spec.domain.resources.requests.memory is 2048, which means 2048 bytes: add a unit, as in 2048Mi or 2048Gi`,
		`labels["app.kubernetes.io/name"] must be text, not a list`,
	}, sentences(t, typer.Err()))
}

func TestTyperObjectGoesByKind(t *testing.T) {
	t.Parallel()
	for head, test := range map[string]struct{ given, want string }{
		"apiVersion: kubevirt.io/v1alpha3, kind: VirtualMachine":                                {`{running: "yes"}`, `{running: true}`},
		"apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance":                              {`{domain: {cpu: {cores: "2"}}}`, `{domain: {cpu: {cores: 2}}}`},
		"apiVersion: kubevirt.io/v1, kind: VirtualMachineInstanceReplicaSet":                    {`{replicas: "2"}`, `{replicas: 2}`},
		"apiVersion: pool.kubevirt.io/v1beta1, kind: VirtualMachinePool":                        {`{replicas: "2"}`, `{replicas: 2}`},
		"apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume":                                 {`{preallocation: "no"}`, `{preallocation: false}`},
		"apiVersion: instancetype.kubevirt.io/v1beta1, kind: VirtualMachineClusterInstancetype": {`{cpu: {guest: "2"}}`, `{cpu: {guest: 2}}`},
		"apiVersion: instancetype.kubevirt.io/v1beta1, kind: VirtualMachinePreference":          {`{preferredSubdomain: 1}`, `{preferredSubdomain: "1"}`},
		"apiVersion: vmoperator.example/v1, kind: VirtualMachine":                               {`{running: "yes"}`, `{running: "yes"}`},
	} {
		var typer Typer
		typed := typer.Object("definition", parse(t, "{"+head+", metadata: {labels: {tier: 1}}, spec: "+test.given+"}").(map[string]any))
		require.NoError(t, typer.Err(), head)
		assert.Equal(t, parse(t, "{"+head+`, metadata: {labels: {tier: "1"}}, spec: `+test.want+"}"), typed)
	}
}

func TestTyperWarnsOfLostDigits(t *testing.T) {
	t.Parallel()
	var typer Typer
	assert.Equal(t, map[string]any{"release": "9.0"}, typer.Labels("labels", map[string]any{"release": 9.0}))
	require.Len(t, typer.Warnings(), 1)
	assert.Contains(t, typer.Warnings()[0], `labels.release was read as a number and is sent as "9.0"`)
	assert.Nil(t, typer.Labels("labels", nil))
}

func TestSize(t *testing.T) {
	t.Parallel()
	for given, want := range map[any]int64{"10Gi": 10 << 30, " 1.5Gi ": 3 << 29, "10G": 1e10, "512Ki": 512 << 10, 1 << 30: 1 << 30, 1e9: 1e9} {
		size, err := Size("size", given)
		require.NoError(t, err)
		assert.Equal(t, want, size.Value())
	}
	for given, want := range map[any]string{
		"10GB": "write 10Gi (powers of 1024) or 10G (powers of 1000)", "10g": "write 10Gi (", "10KB": "or 10k (",
		"10GiB": "write 10Gi", "10 Gi": "write 10Gi", "10gi": "write 10Gi",
		10: "means 10 bytes", "10": "means 10 bytes", "100m": "millibytes",
		0: "not 0", "-1Gi": `not "-1Gi"`, "Gi": `not "Gi"`, "": `not ""`, true: "not true", nil: "not null",
		"1e-999999999": "must be a size", "1,5Gi": "must be a size",
	} {
		_, err := Size("size", given)
		require.ErrorContains(t, err, want, given)
		assert.Regexp(t, "^size ", err.Error())
	}
}

func TestAQuantityThatIsNoSizeMayBeSmall(t *testing.T) {
	t.Parallel()
	_, cpu, fault := readQuantity(0.5, false)
	assert.Empty(t, fault)
	assert.Equal(t, "500m", cpu.String())
	_, _, fault = readQuantity("2 cores", false)
	assert.Equal(t, `must be a quantity such as 2, 0.5 or 500m, not "2 cores"`, fault)
}

func TestSameQuantity(t *testing.T) {
	t.Parallel()
	for pair, want := range map[[2]any]bool{
		{"1Gi", "1024Mi"}: true, {int64(2), "2000m"}: true, {0.5, "500m"}: true,
		{"1Gi", "1G"}: false, {"web", "web"}: false, {nil, nil}: false, {"k", "m"}: false,
		// A short commit hash can look like a number with millions of digits.
		{"4e81234567", "1234567"}: false, {"1e-999999999", "1"}: false,
	} {
		assert.Equal(t, want, object.SameQuantity(pair[0], pair[1]), pair)
	}
}
