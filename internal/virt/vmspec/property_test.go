package vmspec

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
	"virtgo.kubevirt/internal/virt/schema"
)

// randomVM picks one form of each part of a VM, many of which leave something to KubeVirt's defaults.
func randomVM(t *testing.T, random *rand.Rand) object.Object {
	t.Helper()
	pick := func(forms ...string) string { return forms[random.IntN(len(forms))] }
	vm := storedVM(t, devices(""))
	for _, part := range []string{
		pick("", "domain: {cpu: {cores: 2}}", "domain: {cpu: {sockets: 2, threads: 2, model: Haswell}}"),
		pick("domain: {memory: {guest: 2Gi}}", "domain: {resources: {requests: {memory: 2Gi, cpu: '1'}}}",
			"domain: {memory: {guest: 2Gi, hugepages: {pageSize: 2Mi}}, resources: {requests: {memory: 1Gi}, limits: {cpu: '4'}}}"),
		pick("", "domain: {firmware: {uuid: u, serial: s}}", "domain: {firmware: {bootloader: {efi: {persistent: true, secureBoot: false}}}}"),
		pick("", devices("tpm: {persistent: true}"), "hostname: old, nodeSelector: {a: b}"),
		pick("", "", devices("autoattachPodInterface: false"),
			devices("interfaces: [{name: default, masquerade: {}, macAddress: '02:00:00:00:00:01'}, {name: lan, bridge: {}}]")+
				", networks: [{name: default, pod: {}}, {name: lan, multus: {networkName: lan}}]"),
	} {
		vm = object.Merge(vm, object.Object{"spec": storedVM(t, part)["spec"]})
	}
	for _, volume := range []string{
		pick("{name: root, containerDisk: {image: a}}", "{name: root, dataVolume: {name: web-root}}"),
		pick("", "{name: data, dataVolume: {name: web-data}}", "{name: data, persistentVolumeClaim: {claimName: web-data, hotpluggable: true}}"),
		pick("", "{name: ci, cloudInitNoCloud: {userData: '#!a', networkData: 'a: b'}}", "{name: ci, cloudInitConfigDrive: {userData: '#!a'}}",
			"{name: ci, cloudInitNoCloud: {secretRef: {name: s}}}"),
	} {
		if volume == "" {
			continue
		}
		item := objecttest.Parse(t, volume)
		volumes.merge(vm, item)
		if disk := pick("", "{disk: {bus: sata}, serial: s}"); disk != "" {
			disks.merge(vm, object.Merge(objecttest.Parse(t, disk), object.Object{"name": item["name"]}))
		}
		if name := item.String("dataVolume", "name"); name != "" {
			templates.merge(vm, objecttest.Parse(t, "{metadata: {name: "+name+"}, spec: {source: {http: {url: u}}, pvc: {storageClassName: fast, accessModes: [ReadWriteMany]}}}"))
		}
	}
	vm.Set(objecttest.Parse(t, pick("{name: a}", "{name: a, revisionName: r}")), "spec", "preference")
	vm.Set(object.Object{"old": "a"}, "metadata", "labels")
	vm.Set(object.Object{"old": "a"}, "metadata", "annotations")
	return vm
}

// facts lists all that a VM's guest gets, KubeVirt's defaults included, by paths in which the items of a list go by name.
// It also returns the disks in the order in which the guest tries them.
func facts(vm object.Object) (all map[string]any, order []string) {
	vm = object.Object(schema.Canonical(vm)).Content()
	if len(networks.items(vm)) == 0 && vm.Get(autoattachPath()...) != false {
		interfaces.merge(vm, object.Object{"name": "default", "masquerade": map[string]any{}})
		networks.merge(vm, object.Object{"name": "default", "pod": map[string]any{}})
	}
	for _, volume := range volumes.items(vm) {
		disks.merge(vm, object.Object{"name": volume["name"]})
	}
	all = map[string]any{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		mapping, isMapping := value.(map[string]any)
		for key, inner := range mapping {
			walk(path+"."+key, inner)
		}
		if items := (object.Object{"list": value}).Items("list"); items != nil {
			for _, item := range items {
				walk(path+"."+item.String("name")+item.Name(), map[string]any(item))
			}
		} else if all[path] = value; isMapping {
			all[path] = "a mapping"
		}
	}
	walk("", map[string]any(vm))
	return all, disks.names(disks.items(vm))
}

func TestAnEditErasesNothingThatItDoesNotName(t *testing.T) {
	const data = "disks.data volumes.data dataVolumeTemplates.web-data"
	// Each option, and the parts of a VM that it names.
	named := map[string]string{
		"vcpus: 8": "cpu.sockets", "vcpus: 3": "cpu.sockets cpu.cores cpu.threads", "cpu_cores: 3": "cpu.cores", "cpu_model: a": "cpu.model",
		"guest_memory: 4Gi": "memory.guest", "guest_memory: 512Mi": "memory.guest requests.memory",
		"memory: 4Gi": "memory.guest requests.memory", "memory: 512Mi": "requests.memory", "memory_limit: 8Gi": "limits.memory",
		"machine_type: q35": "machine.type", "hostname: new": "spec.hostname", "bootloader: efi": "smm", "bootloader: bios": "bootloader",
		"labels: {new: a}": "labels.new", "annotations: {new: a}": "annotations.new", "running: true": "spec.running spec.runStrategy",
		"run_strategy: Manual": "spec.runStrategy", "instancetype: {name: a}": "spec.instancetype", "preference: {name: b}": "spec.preference",
		"preference: {name: ''}": "", "template: a": "", "spec: {subdomain: a}": "spec.subdomain", "definition: {metadata: {labels: {new: a}}}": "labels.new",
		"data_volume_templates: []": "dataVolumeTemplates",

		"interfaces: [{name: new, bridge: {}, network: {multus: {networkName: a}}}]": "interfaces.new networks.new",
		"interfaces: [{name: default, model: e1000}]":                                "interfaces.default.model interfaces.default.name",
		"interfaces: [{name: lan, state: absent}]":                                   "interfaces.lan networks.lan",
		"disks: [{name: new, volume: {emptyDisk: {capacity: 1Gi}}}]":                 "disks.new volumes.new",
		"disks: [{name: root, serial: new}]":                                         "disks.root.serial",
		"disks: [{name: data, state: absent}]":                                       data,
		"datavolumes: [{name: web-data, state: absent}]":                             data,
		"datavolumes: [{name: new, data_source: {name: a}}]":                         "disks.new volumes.new dataVolumeTemplates.new",
		"datavolumes: [{name: '{vm}-root', pvc: {storage: 2Gi}}]":                    "web-root.spec.pvc.resources",
		"cloud_init_nocloud: {userData: '#!b'}":                                      "userData secretRef ci.cloudInitConfigDrive",
		"cloud_init_nocloud: {networkData: {version: 2}}":                            "networkData",
		"cloud_init_nocloud: {state: absent}":                                        "disks.ci volumes.ci",
	}
	for field := range reflect.TypeFor[FlatOptions]().Fields() {
		option := field.Tag.Get("option") + ":"
		assert.True(t, slices.ContainsFunc(slices.Collect(maps.Keys(named)), func(given string) bool { return strings.HasPrefix(given, option) }), "no case for %s", option)
	}

	random := rand.New(rand.NewPCG(3, 4)) //nolint:gosec // a fixed sequence is the point
	requests := map[string]*Request{}
	for options := range named {
		requests[options] = mustPrepare(t, options)
	}
	for range 60 {
		stored := randomVM(t, random)
		before, oldOrder := facts(stored)
		for options, request := range requests {
			merged := request.Wanted(stored).Merge(request.Ref, stored)
			if merged.refusal != nil {
				require.ErrorContains(t, merged.refusal, configDrive, options)
				continue
			}
			after, order := facts(merged.Object)
			context := fmt.Sprintf("%s on %v", options, stored["spec"])
			for path, value := range before {
				isNamed := slices.ContainsFunc(strings.Fields(named[options]), func(part string) bool { return strings.Contains(path+".", "."+part+".") })
				if !isNamed && !object.Equal(value, after[path]) {
					require.Failf(t, "lost", "%s was %v and is %v after %s", path, value, after[path], context)
				}
			}
			stayed := slices.DeleteFunc(slices.Clone(oldOrder), func(name string) bool { return !slices.Contains(order, name) })
			require.Equal(t, stayed, order[:len(stayed)], context)
		}
	}
}
