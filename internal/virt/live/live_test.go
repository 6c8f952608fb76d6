package live

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
	"virtgo.kubevirt/internal/kube/verdict"
)

const (
	template = `{domain: {cpu: {sockets: 2}, memory: {guest: 2Gi}, clock: {timer: {hpet: {}}}, devices: {disks: [{name: root}, {name: iso, cdrom: {}}]}},
  volumes: [{name: root, dataVolume: {name: root}}, {name: init, cloudInitNoCloud: {userData: a}}], readinessProbe: {tcpSocket: {port: 22}}}`
	// filledIn is what KubeVirt 1.9 adds to such a template.
	filledIn = `{architecture: amd64, evictionStrategy: None, networks: [{name: default, pod: {}}], readinessProbe: {periodSeconds: 10},
  domain: {cpu: {model: host-model, maxSockets: 8}, memory: {maxGuest: 8Gi}, clock: {timer: {hpet: {present: true}}}, features: {acpi: {enabled: true}},
    firmware: {uuid: u}, machine: {type: q35}, resources: {}, devices: {interfaces: [{name: default, bridge: {}}],
      disks: [{name: root, disk: {bus: sata}}, {name: iso, cdrom: {bus: sata, readonly: true, tray: closed}}, {name: init, disk: {bus: sata}}]}}}`
	guestStatus = `{phase: Running, currentCPUTopology: {sockets: 2}, memory: {guestAtBoot: 2Gi, guestRequested: 2Gi, guestCurrent: 2Gi},
  interfaces: [{name: default, infoSource: domain, linkState: up}]}`

	volumesWithISO = `volumes: [{name: root, dataVolume: {name: root}}, {name: init, cloudInitNoCloud: {userData: a}}, {name: iso, dataVolume: {name: iso, hotpluggable: true}}]`
	twoNetworks    = `networks: [{name: default, pod: {}}, {name: lab, multus: {networkName: lab}}]`
)

func twoNICs(second string) string {
	return twoNetworks + `, domain: {devices: {interfaces: [{name: default, bridge: {}}, {name: lab, ` + second + `}]}}`
}

func merged(t *testing.T, texts ...string) (whole object.Object) {
	t.Helper()
	for _, text := range texts {
		if !strings.HasPrefix(text, "{") {
			text = "{" + text + "}"
		}
		whole = object.Merge(whole, objecttest.Parse(t, text))
	}
	return whole
}

func vmWith(t *testing.T, edits ...string) object.Object {
	t.Helper()
	vm := objecttest.Parse(t, `{metadata: {generation: 2}, status: {created: true, printableStatus: Running, observedGeneration: 1}}`)
	vm.Set(merged(t, append([]string{template}, edits...)...), "spec", "template", "spec")
	return vm
}

func vmiWith(t *testing.T, spec, status string) object.Object {
	t.Helper()
	return object.Object{"spec": map[string]any(merged(t, template, filledIn, spec)), "status": map[string]any(merged(t, guestStatus, status))}
}

func worded(changes Changes) string {
	var words []string
	for _, change := range changes {
		words = append(words, strings.TrimPrefix(change.Field, "spec.")+":"+string(change.Needs))
	}
	return strings.Join(words, " ")
}

func TestPending(t *testing.T) {
	t.Parallel()
	const nic = "domain.devices.interfaces[lab]"
	for name, c := range map[string]struct {
		template, vmi, status string
		restart               bool
		want                  string
	}{
		"defaults are no difference":     {restart: true, want: "spec:restart"},
		"a field that our types lack":    {template: "domain: {fromTheFuture: {level: 2}}", restart: true, want: "domain.fromTheFuture.level:restart"},
		"a removed field":                {vmi: "hostname: old, domain: {features: {smm: {enabled: true}}}", restart: true, want: "domain.features.smm.enabled:restart hostname:restart"},
		"a tablet's defaults":            {template: "hostname: a, domain: {devices: {inputs: [{name: t}]}}", vmi: "domain: {devices: {inputs: [{name: t, bus: usb, type: tablet}]}}", restart: true, want: "hostname:restart"},
		"a tablet that is added unasked": {template: "hostname: a, domain: {devices: {autoattachInputDevice: true}}", vmi: "domain: {devices: {autoattachInputDevice: true, inputs: [{name: default-0}]}}", restart: true, want: "hostname:restart"},
		"what Hyper-V depends on":        {template: "hostname: a, domain: {features: {hyperv: {ipi: {}}}}", vmi: "domain: {features: {hyperv: {ipi: {enabled: true}, vpindex: {enabled: true}}}}", restart: true, want: "hostname:restart"},
		"a watchdog's action":            {template: "hostname: a, domain: {devices: {watchdog: {name: w, i6300esb: {}}}}", vmi: "domain: {devices: {watchdog: {name: w, i6300esb: {action: reset}}}}", restart: true, want: "hostname:restart"},
		"ARM's defaults":                 {template: "hostname: a, architecture: arm64", vmi: "architecture: arm64, domain: {cpu: {model: host-passthrough}, firmware: {bootloader: {efi: {secureBoot: false}}}}", restart: true, want: "hostname:restart"},
		"a disk that CDI is filling":     {template: "volumes: [{name: root, dataVolume: {name: new}}, {name: init, cloudInitNoCloud: {userData: a}}]", want: "volumes[root]:restart"},
		"a volume under Stage on 1.4":    {template: volumesWithISO, restart: true, want: "volumes[iso]:restart"},
		"a webhook's rewriting":          {vmi: "priorityClassName: high, domain: {machine: {type: other}}"},
		"another spelling of a size":     {template: "domain: {memory: {guest: 2048Mi}}"},
		"the order of disks":             {template: "domain: {devices: {disks: [{name: iso, cdrom: {}}, {name: root}]}}", want: "domain.devices.disks:restart"},
		"memory that failed to plug":     {template: "domain: {memory: {guest: 3Gi}}", vmi: "domain: {memory: {guest: 3Gi}}", status: `conditions: [{type: HotMemoryChange, status: "False"}]`, restart: true, want: "domain.memory.guest:restart"},
		"memory that is not yet taken":   {template: "domain: {memory: {guest: 3Gi}}", vmi: "domain: {memory: {guest: 3Gi}}", status: "memory: {guestRequested: 3Gi}", want: "domain.memory.guest:hotplug"},
		"a medium to insert":             {template: volumesWithISO, want: "volumes[iso]:hotplug"},
		"a medium that is in":            {template: volumesWithISO, vmi: volumesWithISO, status: "volumeStatus: [{name: iso, phase: Ready, hotplugVolume: {}}]"},
		"a medium on its way out":        {status: "volumeStatus: [{name: iso, phase: Detaching, hotplugVolume: {}}]", want: "volumes[iso]:hotplug"},
		"a volume of the VMI alone":      {vmi: volumesWithISO},
		"a storage migration":            {status: "migratedVolumes: [{volumeName: root}]", want: "volumes[root]:migration"},
		"a new NIC":                      {template: twoNICs("bridge: {}"), want: nic + ":migration"},
		"a NIC that cannot be plugged":   {template: twoNICs("binding: {name: macvtap}"), want: nic + ":restart"},
		"a NIC that is in the pod":       {template: twoNICs("bridge: {}"), vmi: twoNICs("bridge: {}"), status: "interfaces: [{name: lab, infoSource: multus-status}]", want: nic + ":hotplug"},
		"a NIC to unplug":                {template: twoNICs("bridge: {}, state: absent"), vmi: twoNICs("bridge: {}"), status: "interfaces: [{name: lab, infoSource: domain}]", want: nic + ":hotplug"},
		"a NIC to bring back":            {template: twoNICs("bridge: {}"), vmi: twoNICs("bridge: {}, state: absent"), status: "interfaces: [{name: lab, infoSource: multus-status}]", want: nic + ":migration"},
	} {
		facts := Facts{VM: vmWith(t, c.template), VMI: vmiWith(t, c.vmi, c.status), RestartRequired: c.restart}
		assert.Equal(t, c.want, worded(Pending(facts)), name)
	}
}

func TestOnlyAnEditTellsARemovedValueFromADefault(t *testing.T) {
	t.Parallel()
	const model = "domain: {cpu: {model: EPYC}}"
	facts := Facts{VM: vmWith(t), VMI: vmiWith(t, model, ""), RestartRequired: true}
	assert.Equal(t, "spec:restart", worded(Pending(facts)))
	facts.Before = vmWith(t, model)
	assert.Equal(t, "domain.cpu.model:restart", worded(Pending(facts)))
}

func TestTheDeschedulersAnnotationsNeedNoRestart(t *testing.T) {
	t.Parallel()
	vm := vmWith(t)
	vm.Set(map[string]any{"descheduler.alpha.kubernetes.io/evict": "true", "note": "a"}, "spec", "template", "metadata", "annotations")
	assert.Equal(t, "metadata.annotations[note]:restart", worded(Pending(Facts{VM: vm, VMI: vmiWith(t, "", "")})))
}

func TestIgnoresVolumes(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		minor                 int
		gates, strategy, want string
	}{
		{minor: 9},
		{minor: 6, gates: DeclarativeGate},
		{minor: 5, gates: RequestGate, want: "only from version 1.6"},
		{minor: 8, gates: RequestGate + ", " + DeclarativeGate, want: "gate HotplugVolumes is on"},
		{minor: 8, want: "gate DeclarativeHotplugVolumes is off"},
		{minor: 9, strategy: "Migration", want: "updateVolumesStrategy"},
	} {
		cluster := Cluster{Minor: c.minor, KubeVirt: objecttest.Parse(t, "spec: {configuration: {developerConfiguration: {featureGates: ["+c.gates+"]}}}")}
		why := cluster.IgnoresVolumes(objecttest.Parse(t, "spec: {updateVolumesStrategy: '"+c.strategy+"'}"))
		assert.Contains(t, why, c.want, "%+v", c)
		assert.Equal(t, c.want == "", why == "", "%+v", c)
	}
}

func TestAnyNewValueIsNamed(t *testing.T) {
	t.Parallel()
	vmi := vmiWith(t, "", "")
	rapid.Check(t, func(r *rapid.T) {
		parent := rapid.SampledFrom([]string{"", "domain.", "domain.cpu.", "domain.devices.", "readinessProbe."}).Draw(r, "parent")
		path := parent + rapid.StringMatching(`x[a-z]{1,3}(\.[a-z]{1,3}){0,2}`).Draw(r, "path")
		vm := vmWith(t)
		templateSpec(vm).Set(rapid.SampledFrom([]any{false, "", int64(0), map[string]any{}, []any{"a"}}).Draw(r, "value"), keys(path)...)
		assert.True(r, PredictRestart(vmWith(t), vm, vmi, Cluster{}))
		assert.Equal(r, path+":restart", worded(Pending(Facts{VM: vm, VMI: vmi, RestartRequired: true})))
	})
}

// The edits that the simulator's recordings hold are tested end to end. These follow KubeVirt's source.
func TestPredictRestart(t *testing.T) {
	t.Parallel()
	const noDrive = `domain: {devices: {disks: [{name: root}]}}`
	gated := `{spec: {configuration: {vmRolloutStrategy: LiveUpdate, developerConfiguration: {featureGates: [VMLiveUpdateFeatures]}}}}`
	for name, c := range map[string]struct {
		from, to, kubevirt string
		minor              int
		want               bool
	}{
		"insert a medium":              {to: volumesWithISO},
		"eject it":                     {from: volumesWithISO},
		"eject one that is fixed":      {from: strings.Replace(volumesWithISO, "hotpluggable: true", "hotpluggable: false", 1), want: true},
		"remove the drive":             {from: volumesWithISO, to: noDrive, want: true},
		"hot-plug under Stage":         {to: volumesWithISO, kubevirt: "{spec: {configuration: {vmRolloutStrategy: Stage}}}"},
		"hot-plug under Stage on 1.5":  {to: volumesWithISO, minor: 5, kubevirt: "{spec: {}}", want: true},
		"memory that is not aligned":   {to: "domain: {memory: {guest: 3G}}", want: true},
		"sockets on 1.4 with the gate": {to: "domain: {cpu: {sockets: 3}}", minor: 4, kubevirt: gated},
		"sockets on 1.4 without it":    {to: "domain: {cpu: {sockets: 3}}", minor: 4, kubevirt: strings.Replace(gated, "VMLive", "Other", 1), want: true},
		"a NIC beside the default":     {to: twoNICs("bridge: {}")},
		"a NIC in place of it":         {to: "networks: [{name: lab, multus: {networkName: lab}}], domain: {devices: {interfaces: [{name: lab, bridge: {}}]}}", want: true},
	} {
		cluster := Cluster{Minor: c.minor}
		if c.kubevirt != "" {
			cluster.KubeVirt = objecttest.Parse(t, c.kubevirt)
		}
		assert.Equal(t, c.want, PredictRestart(vmWith(t, c.from), vmWith(t, c.to), vmiWith(t, c.from, ""), cluster), name)
	}
}

func TestWithoutTheVMI(t *testing.T) {
	t.Parallel()
	before, more, tooMany := vmWith(t), vmWith(t, "domain: {cpu: {sockets: 8}}"), vmWith(t, "domain: {cpu: {sockets: 9}}")
	assert.False(t, PredictRestart(before, more, nil, Cluster{}))
	assert.True(t, PredictRestart(before, tooMany, nil, Cluster{}))
	assert.Equal(t, "domain.cpu.sockets:migration", worded(Asked(before, more, false)))

	moved := vmWith(t, strings.Replace(template, "dataVolume: {name: root}", "dataVolume: {name: new}", 1))
	assert.True(t, PredictRestart(before, moved, nil, Cluster{}))
	moved.Set("Migration", "spec", "updateVolumesStrategy")
	assert.False(t, PredictRestart(before, moved, nil, Cluster{}))
}

func TestJudge(t *testing.T) {
	t.Parallel()
	const announced = `conditions: [{type: HotVCPUChange, status: "True"}]`
	accepted, requested := Changes{{Field: "a", Needs: Migration, Accepted: true}}, Changes{{Field: "a", Needs: Hotplug}}
	for name, c := range map[string]struct {
		changes Changes
		status  string
		outlook Outlook
		want    verdict.State
	}{
		"nobody migrates":           {accepted, announced, Outlook{Fresh: true}, verdict.Done},
		"somebody is migrating":     {accepted, announced + ", migrationState: {targetNode: b}", Outlook{}, verdict.Pending},
		"KubeVirt will":             {accepted, announced, Outlook{KubeVirtMigrates: true}, verdict.Pending},
		"but not for a node's rule": {accepted, "", Outlook{KubeVirtMigrates: true}, verdict.Done},
		"Multus may plug it":        {accepted, `conditions: [{type: MigrationRequired, status: "False"}]`, Outlook{}, verdict.Pending},
		"just asked for":            {requested, "", Outlook{Fresh: true}, verdict.Pending},
		"never taken up":            {requested, "", Outlook{}, verdict.Done},
	} {
		assert.Equal(t, c.want, c.changes.Judge(vmiWith(t, "", c.status), c.outlook).State, name)
	}
}

func TestANICOnAnotherNetworkIsPendingUntilANewMigration(t *testing.T) {
	t.Parallel()
	moved := strings.Replace(twoNICs("bridge: {}"), "networkName: lab", "networkName: office", 1)
	const nics = "interfaces: [{name: default, infoSource: domain}, {name: lab, infoSource: domain}]"
	for state, want := range map[string]string{"migrationUid: earlier": "networks[lab]:migration", "migrationUid: next": ""} {
		vmi := vmiWith(t, moved, nics+", migrationState: {completed: true, "+state+"}")
		facts := Facts{VM: vmWith(t, moved), Before: vmWith(t, twoNICs("bridge: {}")), VMI: vmi, EarlierMigration: "earlier"}
		assert.Equal(t, want, worded(Pending(facts)), state)
	}
}
