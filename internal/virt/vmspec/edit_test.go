package vmspec

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
	"virtgo.kubevirt/internal/virt/schema"
)

// edit is a task on a stored VMI spec. An empty want stands for the stored spec, and an empty warning for none.
type edit struct{ stored, options, want, warning string }

// checkEdits runs each edit on a running VM, and then again, which must change nothing.
func checkEdits(t *testing.T, edits map[string]edit) {
	t.Helper()
	for name, c := range edits {
		t.Run(name, func(t *testing.T) {
			stored := storedVM(t, c.stored)
			merged := merge(t, c.options, stored)
			require.NoError(t, merged.refusal)
			want := stored
			if c.want != "" {
				want = storedVM(t, c.want)
			}
			assert.Equal(t, schema.Canonical(want)["spec"], schema.Canonical(merged.Object)["spec"])
			warnings := strings.Join(merged.Warnings(stored, merged.Object), "\n")
			assert.Contains(t, warnings, c.warning)
			assert.Equal(t, c.warning == "", warnings == "", warnings)
			assert.Equal(t, merged.Object, merge(t, c.options, merged.Object).Object)
		})
	}
}

func refusalOf(t *testing.T, options string, stored object.Object) error {
	t.Helper()
	request := mustPrepare(t, options)
	_, _, err := request.Wanted(stored).Plan(request.Ref, stored)
	return err
}

func TestSizes(t *testing.T) {
	cpu := func(inside string) string { return "domain: {cpu: {" + inside + "}}" }
	memory := func(guest, request string) string {
		return "domain: {memory: {guest: " + guest + "}, resources: {requests: {memory: " + request + "}}}"
	}
	const guestAlone, requestAlone = "domain: {memory: {guest: 2Gi}}", "domain: {resources: {requests: {memory: 2Gi}}}"
	checkEdits(t, map[string]edit{
		"vcpus adds sockets":         {cpu("sockets: 1, cores: 2, threads: 2"), "vcpus: 8", cpu("sockets: 2, cores: 2, threads: 2"), ""},
		"vcpus as it is":             {cpu("cores: 4"), "vcpus: 4", "", ""},
		"one vCPU is the default":    {"", "vcpus: 1", "", ""},
		"but not beside a request":   {"domain: {resources: {requests: {cpu: '4'}}}", "vcpus: 1", "domain: {cpu: {sockets: 1}, resources: {requests: {cpu: '4'}}}", ""},
		"as many as the limit gives": {"domain: {resources: {limits: {cpu: 1500m}}}", "vcpus: 2", "", ""},
		"a model gets its socket":    {"", "cpu_model: EPYC", cpu("model: EPYC, sockets: 1"), ""},
		"unless the VM is at rest":   {cpu("model: EPYC"), "cpu_model: EPYC, vcpus: 1", "", ""},
		"or has a topology":          {cpu("cores: 2"), "cpu_model: EPYC", cpu("model: EPYC, cores: 2"), ""},
		"cores where sockets cannot": {cpu("sockets: 2, cores: 4"), "vcpus: 6", cpu("sockets: 2, cores: 3"), "becomes {sockets: 2, cores: 3, threads: 1}"},
		"a prime number":             {cpu("sockets: 2, cores: 2, threads: 2"), "vcpus: 3", cpu("sockets: 3, cores: 1, threads: 1"), "sockets alone cannot"},
		"no more than maxSockets":    {cpu("sockets: 2, maxSockets: 2"), "vcpus: 4", cpu("sockets: 2, maxSockets: 2, cores: 2"), "sockets alone cannot"},
		"vcpus with cpu_cores":       {cpu("sockets: 4"), "vcpus: 4, cpu_cores: 2", cpu("sockets: 2, cores: 2"), ""},
		"cores of two sockets":       {cpu("sockets: 2"), "cpu_cores: 4", cpu("sockets: 2, cores: 4"), "gets 8 vCPUs (sockets: 2, cores: 4, threads: 1); vcpus sets"},
		"cores of the given sockets": {"", "cpu_cores: 4, spec: {" + cpu("sockets: 2") + "}", cpu("sockets: 2, cores: 4"), ""},

		"more memory resizes":          {guestAlone, "memory: 4Gi", "domain: {memory: {guest: 4Gi}}", ""},
		"the same memory is no change": {guestAlone, "memory: 2048Mi", "", ""},
		"less memory is a request":     {guestAlone, "memory: 1Gi", memory("2Gi", "1Gi"), "the guest still sees 2Gi; guest_memory sets"},
		"more than both":               {memory("2Gi", "1Gi"), "memory: 4Gi", memory("4Gi", "4Gi"), ""},
		"headroom stays headroom":      {memory("2Gi", "3Gi"), "memory: 4Gi", memory("2Gi", "4Gi"), "guest_memory"},
		"both are given":               {guestAlone, "memory: 4Gi, guest_memory: 3Gi", memory("3Gi", "4Gi"), ""},
		"guest_memory as it is":        {requestAlone, "guest_memory: 2Gi", "", ""},
		"a running guest grows live":   {requestAlone, "guest_memory: 4Gi", memory("4Gi", "2Gi"), "overcommits the node; memory: 4Gi"},
		"the request shrinks with it":  {requestAlone, "guest_memory: 1Gi", memory("1Gi", "1Gi"), ""},
		"overcommit stays":             {memory("2Gi", "1Gi"), "guest_memory: 4Gi", memory("4Gi", "1Gi"), ""},
		"no memory is left":            {guestAlone, "spec: {domain: {memory: null}}", devices(""), "it has no memory"},
	})

	stopped := storedVM(t, requestAlone)
	delete(stopped, "status")
	assert.Equal(t, "4Gi", merge(t, "guest_memory: 4Gi", stopped).Object.String(inVMISpec(memoryRequest)...))
	assert.EqualValues(t, 1, merge(t, "vcpus: 1", nil).Object.Int(inVMISpec("domain.cpu.sockets")...))
	restless := storedVM(t, cpu("model: EPYC"))
	restless.Set([]any{map[string]any{"type": "RestartRequired", "status": "True"}}, "status", "conditions")
	assert.EqualValues(t, 1, merge(t, "cpu_model: EPYC", restless).Object.Int(inVMISpec("domain.cpu.sockets")...))
	limited := storedVM(t, "domain: {memory: {guest: 1Gi}, resources: {limits: {memory: 1Gi}}}")
	require.ErrorContains(t, refusalOf(t, "guest_memory: 2Gi", limited), "above its memory limit of 1Gi; raise that too with memory_limit")
	require.NoError(t, refusalOf(t, "guest_memory: 2Gi, memory_limit: 2Gi", limited))
	require.ErrorContains(t, refusalOf(t, "vcpus: 6, cpu_cores: 4", stopped), "vcpus cannot be reached")
	stopped.Set("u1.small", "spec", "instancetype", "name")
	for _, options := range []string{"vcpus: 2", "guest_memory: 4Gi"} {
		assert.ErrorContains(t, refusalOf(t, options, stopped), "come from the instancetype u1.small; to resize it, give another instancetype")
	}
}

func TestANewVMThatCouldNeverStartIsNotFound(t *testing.T) {
	for options, refused := range map[string]bool{
		"cpu_cores: 4": true, "definition: {metadata: {labels: {a: b}}}": true, "hostname: a, run_strategy: Manual, state: started": true,
		"cpu_cores: 4, state: stopped": false, "hostname: a, run_strategy: Manual": false, "hostname: a, running: false": false,
		"memory_limit: 1Gi": false, "guest_memory: 1Gi": false, "instancetype: {inferFromVolume: a}": false,
	} {
		_, missing := errors.AsType[*MissingError](refusalOf(t, options, nil))
		assert.Equal(t, refused, missing, options)
	}
}

func TestNetworks(t *testing.T) {
	nics := func(nics, networks string) string {
		return devices("interfaces: ["+nics+"]") + ", networks: [" + networks + "]"
	}
	const (
		pod, podNetwork = "{name: default, masquerade: {}}", "{name: default, pod: {}}"
		lan, lanNetwork = "{name: lan, bridge: {}}", "{name: lan, multus: {networkName: lan}}"
		addLAN          = "interfaces: [{name: lan, bridge: {}, network: {multus: {networkName: lan}}}]"
		none            = "domain: {devices: {autoattachPodInterface: false}}"
	)
	both := nics(pod+", "+lan, podNetwork+", "+lanNetwork)
	checkEdits(t, map[string]edit{
		"a second NIC keeps the default one": {"", addLAN, both, ""},
		"which can be edited":                {"", "interfaces: [{name: default, model: e1000}]", nics("{name: default, masquerade: {}, model: e1000}", podNetwork), ""},
		"or given another name":              {"", "interfaces: [{name: a, bridge: {}, network: {pod: {}}}]", nics("{name: a, bridge: {}}", "{name: a, pod: {}}"), ""},
		"none is made up":                    {none, addLAN, "domain: {devices: {autoattachPodInterface: false, interfaces: [" + lan + "]}}, networks: [" + lanNetwork + "]", ""},
		"lists that leave it out warn":       {"", "spec: {" + nics(lan, lanNetwork) + "}", nics(lan, lanNetwork), "had the pod network by default, and loses it"},
		"the pod network is removed":         {both, "interfaces: [{name: default, state: absent}]", nics(lan, lanNetwork), ""},
		"also the default one":               {"", "interfaces: [{name: default, state: absent}]", none, ""},
		"the last NIC gets no successor":     {nics(pod, podNetwork), "interfaces: [{name: default, state: absent}]", none, ""},
		"a NIC that is not there":            {"", "interfaces: [{name: lan, state: absent}]", "", ""},
		"or is spelled otherwise":            {both, "interfaces: [{name: LAN, state: absent}]", "", "did you mean lan?"},
		"an unplugged NIC comes back":        {nics(pod+", {name: lan, bridge: {}, state: absent}", podNetwork+", "+lanNetwork), addLAN, both, ""},
		"the link is KubeVirt's state":       {nics(pod, podNetwork), "interfaces: [{name: default, state: down}]", nics("{name: default, masquerade: {}, state: down}", podNetwork), ""},
	})

	stopped := storedVM(t, both)
	delete(stopped, "status")
	assert.Equal(t, storedVM(t, nics(pod, podNetwork))["spec"], merge(t, "interfaces: [{name: lan, state: absent}]", stopped).Object["spec"])
	assert.Equal(t, []string{"lan"}, networks.names(networks.items(merge(t, addLAN, nil).Object)), "a new VM has what it names")

	request, stored := mustPrepare(t, addLAN), storedVM(t, "")
	assert.NotNil(t, interfaces.find(request.Wanted(stored).WithBinding(Bridge).Merge(request.Ref, stored).Object, "default")["bridge"])
	assert.Nil(t, interfaces.find(request.Wanted(stored).WithBinding(Unconnected).Merge(request.Ref, stored).Object, "default"))
}

func TestCloudInit(t *testing.T) {
	volume := func(source string) string {
		return devices("disks: [{name: ci}]") + ", volumes: [{name: ci, " + source + "}]"
	}
	const drive, both = "cloudInitConfigDrive: {userData: '#!a'}", "cloudInitNoCloud: {userData: '#!a', networkData: 'a: b'}"
	checkEdits(t, map[string]edit{
		"blanks are not given":     {volume(both), "cloud_init_nocloud: {userData: '', networkData: ' ', secretRef: {name: ''}}", "", ""},
		"null removes one part":    {volume(both), "cloud_init_nocloud: {userData: null}", volume("cloudInitNoCloud: {networkData: 'a: b'}"), ""},
		"and the emptied volume":   {volume(both), "cloud_init_nocloud: {userData: null, networkData: null}", devices(""), ""},
		"absent":                   {volume(both), "cloud_init_nocloud: {state: absent}", devices(""), ""},
		"absent on a config drive": {volume(drive), "cloud_init_nocloud: {state: absent}", "", "add {name: ci, state: absent} to disks"},
		"all of a config drive":    {volume(drive), "cloud_init_nocloud: {state: present, secretRef: {name: s}}", volume("cloudInitNoCloud: {secretRef: {name: s}}"), ""},
	})
	assert.ErrorContains(t, refusalOf(t, "cloud_init_nocloud: {networkData: {version: 2}}", storedVM(t, volume(drive))),
		"ci is a cloudInitConfigDrive, and cloud_init_nocloud would erase the userData on it")
}

func TestDisks(t *testing.T) {
	const root = "{name: root, dataVolume: {name: web-root}}"
	attached := devices("disks: [{name: root, disk: {bus: sata}}]") + ", volumes: [" + root + "]"
	checkEdits(t, map[string]edit{
		"blanks are not given":        {attached, "disks: [{name: root, serial: '', bootOrder: '', disk: {bus: ''}, volume: {containerDisk: {image: ''}}}]", "", ""},
		"the last disk to boot":       {attached, "disks: [{name: root, state: absent}]", devices(""), "nothing to boot from"},
		"a PVC's name is no disk's":   {attached, "disks: [{name: web-root, state: absent}]", "", "web-root is the PVC of the disk root"},
		"nor a disk's a DataVolume's": {attached, "datavolumes: [{name: root, state: absent}]", "", "add {name: root, state: absent} to disks"},
		"a hot-plug spells no disks": {
			"volumes: [" + root + "]", "disks: [{name: a, volume: {dataVolume: {name: '{vm}-a', hotpluggable: true}}}]",
			devices("disks: [{name: a}]") + ", volumes: [" + root + ", {name: a, dataVolume: {name: web-a, hotpluggable: true}}]", "",
		},
	})

	for _, spec := range []string{attached, "volumes: [{name: root, persistentVolumeClaim: {claimName: web-root}}]"} {
		stored := storedVM(t, spec)
		vm := merge(t, "datavolumes: [{name: '{vm}-root', source: {blank: {}}}]", stored).Object
		assert.Equal(t, schema.Canonical(stored)["spec"].(map[string]any)["template"], schema.Canonical(vm)["spec"].(map[string]any)["template"])
		assert.True(t, IsTemplated(vm, "web-root"))
	}
	once := merge(t, "disks: [{name: root, volume: {dataVolume: {name: a}}}], datavolumes: [{name: a, boot_order: 2}]", nil).Object
	assert.Equal(t, []object.Object{{"name": "root", "bootOrder": int64(2)}}, disks.items(once))
	assert.Len(t, Volumes(once), 1)

	image := merge(t, "datavolumes: [{name: '{vm}.root', data_source: {name: fedora, namespace: images}}]", nil).Object
	assert.Equal(t, objecttest.Parse(t, "{sourceRef: {kind: DataSource, name: fedora, namespace: images}, storage: {}}"), templates.find(image, "web.root").Map("spec"))
	assert.Regexp(t, `^web-root-[0-9a-f]{8}$`, diskOrder(image)[0])
}

func TestRemovingADiskKeepsItsData(t *testing.T) {
	stored := merge(t, "datavolumes: [{name: a}, {name: b}], disks: [{name: mine, volume: {dataVolume: {name: m, hotpluggable: true}}}]", nil).Object
	Plug(stored, objecttest.Parse(t, "{name: hot, persistentVolumeClaim: {claimName: h, hotpluggable: true}}"), object.Object{"name": "hot"})
	for options, want := range map[string]struct{ released, disks, templates string }{
		"datavolumes: [{name: b, state: absent}]": {"b", "a mine hot", "a"},
		"disks: [{name: b, state: absent}]":       {"b", "a mine hot", "a"},
		"disks: [{name: hot, state: absent}]":     {"h", "a mine b", "a b"},
		"datavolumes: [{name: m, state: absent}]": {"m", "a b hot", "a b"},
		"datavolumes: [{name: c, state: absent}]": {"", "a mine b hot", "a b"},
	} {
		merged := merge(t, options, stored)
		assert.Equal(t, want.released, strings.Join(merged.Released, " "), options)
		assert.ElementsMatch(t, strings.Fields(want.disks), diskOrder(merged.Object), options)
		assert.Len(t, Volumes(merged.Object), len(diskOrder(merged.Object)), options)
		assert.Equal(t, strings.Fields(want.templates), TemplatedDisks(merged.Object), options)
		assert.Equal(t, want.released != "m", Declares(merged.Object, "mine"), options)
		assert.Empty(t, merge(t, options, merged.Object).Released, options)
	}
}

func TestTheRootDiskComesFirst(t *testing.T) {
	const (
		root, blank = "{name: root, source: {http: {url: u}}}", "{name: data, source: {blank: {}}}"
		scratch     = "disks: [{name: scratch, volume: {emptyDisk: {capacity: 1Gi}}}], "
		listed      = "spec: {domain: {devices: {disks: [{name: scratch}]}}, volumes: [{name: scratch, emptyDisk: {capacity: 1Gi}}]}, "
	)
	for options, want := range map[string]string{
		scratch + "datavolumes: [" + root + "]":                                                 "root scratch",
		listed + "datavolumes: [" + root + "]":                                                  "root scratch",
		"datavolumes: [" + blank + ", " + root + "]":                                            "root data",
		"disks: [{name: os, volume: {containerDisk: {image: a}}}], datavolumes: [" + root + "]": "os root",
		"spec: {volumes: [{name: os, containerDisk: {image: a}}]}, datavolumes: [" + blank + "], cloud_init_nocloud: {userData: '#!a'}": "os data ansiblecloudinitdisk",
	} {
		made := merge(t, options, nil).Object
		assert.Equal(t, strings.Fields(want), diskOrder(made), options)
		assert.Equal(t, made["spec"], merge(t, options, made).Object["spec"], options)

		// A VM that has another order keeps it.
		if items := disks.items(made); len(items) == 2 {
			disks.set(made, []object.Object{items[1], items[0]})
			assert.Equal(t, diskOrder(made), diskOrder(merge(t, options, made).Object), options)
		}
	}
	made := merge(t, "memory: 1Gi, datavolumes: ["+blank+"]", nil)
	assert.Contains(t, made.Warnings(nil, made.Object)[0], "nothing to boot from")

	installed := merge(t, "memory: 1Gi, datavolumes: ["+blank+"], disks: [{name: iso, cdrom: {}, volume: {containerDisk: {image: installer}}}]", nil).Object
	ejected := merge(t, "disks: [{name: iso, state: absent}]", installed)
	assert.Empty(t, ejected.Warnings(installed, ejected.Object), "the blank disk may hold a system by now")
}

func TestANullThatRemovesNothingWarns(t *testing.T) {
	const tpm = "spec: {domain: {devices: {tpm: }}}"
	nic := devices("interfaces: [{name: a, bridge: {}}]") + ", networks: [{name: a, pod: {}}]"
	checkEdits(t, map[string]edit{
		"tpm":                    {"", tpm, "", "spec.domain.devices.tpm is null, as YAML reads a key with nothing after it, and there is nothing to remove; to add it, write {}"},
		"one that removes":       {devices("tpm: {}"), tpm, devices(""), ""},
		"in an item":             {nic, "interfaces: [{name: a, masquerade: }]", "", "interfaces[0].masquerade is null"},
		"in a list":              {nic, "spec: {" + devices("interfaces: [{name: a, masquerade: }]") + "}", strings.Replace(nic, ", bridge: {}", "", 1), "interfaces[0].masquerade is null"},
		"beside its alternative": {nic, "interfaces: [{name: a, masquerade: null, bridge: {}}]", "", ""},
		"where {} means nothing": {"", "spec: {hostname: null, nodeSelector: null, domain: {memory: null}}", "", ""},
	})
}

func TestNullLabelsAndAnnotationsKeepKubeVirtsAndOurs(t *testing.T) {
	const kept = "kubevirt.io/a: b, restore.kubevirt.io/lastRestoreUID: a, virtgo.kubevirt/a: b"
	stored, want := storedVM(t, ""), objecttest.Parse(t, "{"+kept+"}")
	paths := [][]string{{"metadata", "labels"}, {"metadata", "annotations"}, {"spec", "template", "metadata", "labels"}}
	for _, path := range paths {
		stored.Set(objecttest.Parse(t, "{mine: a, notkubevirt.io/a: b, "+kept+"}"), path...)
	}
	vm := merge(t, "definition: {metadata: {labels: , annotations: }, spec: {template: {metadata: }}}", stored).Object
	for _, path := range paths {
		assert.Equal(t, want, vm.Map(path...), path)
	}
	assert.Empty(t, merge(t, "labels: {kubevirt.io/a: null}", stored).Object.Label("kubevirt.io/a"))
}

func TestAStaleRevisionIsCleared(t *testing.T) {
	const uid = "-0e1a4e5c-7d0f-4c55-9c1e-3b0f6f1d2a77-1"
	const small, large = "web-u1.small-v1beta1" + uid, "web-u1.large-v1beta1" + uid
	for _, key := range matchers() {
		for given, want := range map[string]string{
			"name: u1.small": small,
			"name: '', kind: VirtualMachineInstancetype":          small,
			"name: u1.small, kind: virtualmachineclusteranything": small,
			"name: u1.small, revisionName: web-u1.small" + uid:    "web-u1.small" + uid,
			"name: u1.small, revisionName: " + large:              small,
			"name: u1.small, revisionName: null":                  "",
			"name: u1.small, kind: VirtualMachineInstancetype":    "",
			"name: u1.large":                         "",
			"name: u1.large, revisionName: " + small: "",
			"name: u1.large, revisionName: " + large: large,
			"name: u1.large, revisionName: mine":     "mine",
		} {
			stored := storedVM(t, "")
			stored.Set(object.Object{"name": "u1.small", revisionName: small}, "spec", key)
			for _, options := range []string{key + ": {" + given + "}", key + ": {" + given + "}, force: true, spec: {}"} {
				if strings.Contains(given, "''") && strings.Contains(options, "force") {
					continue
				}
				vm := merge(t, options, stored).Object
				assert.Equal(t, want, vm.String("spec", key, revisionName), options)
				assert.Equal(t, vm, merge(t, options, vm).Object, options)
			}
		}
	}

	stored, request := storedVM(t, ""), mustPrepare(t, "instancetype: {inferFromVolume: root}")
	stored.Set(object.Object{"name": "u1.small", revisionName: small}, "spec", "instancetype")
	require.True(t, request.Wanted(stored).Infers(stored))
	for inferred, want := range map[string]object.Object{"u1.small": stored.Map("spec", "instancetype"), "u1.large": {"inferFromVolume": "root"}} {
		predicted := objecttest.Parse(t, "spec: {instancetype: {name: "+inferred+"}}")
		assert.Equal(t, want, request.Wanted(stored).WithInferred(predicted).Merge(request.Ref, stored).Object.Map("spec", "instancetype"))
	}
}

func refusedAt(field, message string) metav1.Status {
	return metav1.Status{Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{{Field: field, Message: message}}}}
}

func TestAdviceNeverRemovesAWholeList(t *testing.T) {
	stored := merge(t, "datavolumes: [{name: a}, {name: b}], cpu_cores: 1, memory: 1Gi", nil).Object
	for _, field := range []string{string(volumes) + "[1].cloudInitNoCloud", string(disks), vmiSpec + ".domain", "spec.dataVolumeTemplate[0]"} {
		refusal := errors.New("refused")
		assert.Same(t, refusal, mustPrepare(t, "hostname: a").Wanted(stored).Explain(refusal, refusedAt(field, ""), stored), field)
	}
}

func TestLostStores(t *testing.T) {
	const own = "domain: {devices: {tpm: {persistent: true}}, firmware: {bootloader: {efi: {persistent: true}}}}"
	preference := objecttest.Parse(t, "spec: {devices: {preferredTPM: {persistent: true}}, firmware: {preferredEfi: {persistent: true}}}")
	for options, want := range map[string][]string{
		"hostname: a": nil, "bootloader: bios": {"EFI"}, "force: true, spec: {}": {"TPM", "EFI"},
		"spec: {domain: {devices: {tpm: }}}": {"TPM"}, "spec: {domain: {devices: {tpm: {enabled: false}}}}": {"TPM"},
		"spec: {domain: {firmware: {bootloader: {efi: {persistent: false}}}}}": {"EFI"},
	} {
		before := storedVM(t, own)
		after := merge(t, options, before).Object
		warnings := LostStores(Preferred{VM: before}, Preferred{VM: after})
		require.Len(t, warnings, len(want), options)
		assert.Equal(t, want != nil, MayLoseStores(before, after), options)
		for i, store := range want {
			assert.Contains(t, warnings[i], "persistent "+store, options)
		}
	}
	plain := storedVM(t, "")
	assert.Len(t, LostStores(Preferred{plain, preference}, Preferred{VM: plain}), 2)
	assert.Len(t, LostStores(Preferred{plain, preference}, Preferred{merge(t, "bootloader: efi", plain).Object, preference}), 1)
	assert.Empty(t, LostStores(Preferred{VM: storedVM(t, own)}, Preferred{plain, preference}))
}
