package vmspec

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/schema"
)

func merge(t *testing.T, options string, stored object.Object) Merged {
	t.Helper()
	request := mustPrepare(t, options)
	return request.Wanted(stored).Merge(request.Ref, stored)
}

// storedVM returns a running VM with this VMI spec, given as the inside of a YAML flow mapping.
func storedVM(t *testing.T, spec string) object.Object {
	t.Helper()
	return objecttest.Parse(t, `
apiVersion: kubevirt.io/v1
kind: VirtualMachine
metadata: {name: web, namespace: ns}
spec: {runStrategy: Always, template: {spec: {`+spec+`}}}
status: {created: true, printableStatus: Running}`)
}

func devices(inside string) string { return "domain: {devices: {" + inside + "}}" }

func TestMerge(t *testing.T) {
	const (
		identity = "firmware: {uuid: u, serial: s}"
		mac      = "macAddress: '02:00:00:00:00:01'"
		root     = "{name: root, containerDisk: {image: a}}"
		hot      = "{name: hot, dataVolume: {name: hot, hotpluggable: true}}"
	)
	withHot := devices("disks: [{name: root}, {name: hot}]") + ", volumes: [" + root + ", " + hot + "]"
	for name, c := range map[string]struct{ stored, options, want string }{
		"maps merge, null removes": {
			"hostname: a, subdomain: b, domain: {cpu: {cores: 1}}", "spec: {subdomain: null, domain: {cpu: {sockets: '2'}}}",
			"hostname: a, domain: {devices: {}, cpu: {cores: 1, sockets: 2}}",
		},
		"a one-of loses its sibling": {
			"domain: {firmware: {bootloader: {bios: {}}}}", "spec: {domain: {firmware: {bootloader: {efi: {secureBoot: false}}}}}",
			"domain: {devices: {}, firmware: {bootloader: {efi: {secureBoot: false}}}}",
		},
		"options override the definition, whose nulls stay": {
			"subdomain: a", "definition: {spec: {template: {spec: {subdomain: null, hostname: a, domain: {firmware: {bootloader: {efi: {}}}}}}}}, hostname: b, bootloader: bios",
			"hostname: b, domain: {devices: {}, firmware: {bootloader: {bios: {}}}}",
		},
		"a value overrides the definition's null": {
			"hostname: a", "definition: {spec: {template: {spec: {hostname: null}}}}, hostname: b", "hostname: b, " + devices(""),
		},
		"efi gets SMM": {"", "bootloader: efi", "domain: {devices: {}, features: {smm: {enabled: true}}, firmware: {bootloader: {efi: {}}}}"},

		"force keeps the identity":    {"hostname: a, domain: {" + identity + "}", "force: true, spec: {}", "domain: {devices: {}, " + identity + "}"},
		"so does null for its parent": {"domain: {" + identity + "}", "spec: {domain: {firmware: null}}", "domain: {devices: {}, " + identity + "}"},
		"the serial can be removed by name": {
			"domain: {" + identity + "}", "spec: {domain: {firmware: {serial: null, uuid: null}}}", "domain: {devices: {}, firmware: {uuid: u}}",
		},
		"a MAC follows its name": {
			devices("interfaces: [{name: a, " + mac + "}]"), "spec: {" + devices("interfaces: [{name: b}, {name: a}]") + "}",
			devices("interfaces: [{name: b}, {name: a, " + mac + "}]"),
		},
		"a MAC can move": {
			devices("interfaces: [{name: a, " + mac + "}]"), "spec: {" + devices("interfaces: [{name: a}, {name: b, "+mac+"}]") + "}",
			devices("interfaces: [{name: a}, {name: b, " + mac + "}]"),
		},
		"a MAC can be removed": {
			devices("interfaces: [{name: a, " + mac + "}]"), "hostname: a, spec: {" + devices("interfaces: [{name: a, macAddress: null}]") + "}",
			"hostname: a, " + devices("interfaces: [{name: a}]"),
		},

		"an interface is unplugged": {
			devices("interfaces: [{name: a}, {name: b, bridge: {}}]") + ", networks: [{name: a, pod: {}}, {name: b, multus: {}}]", "interfaces: [{name: b, state: absent}]",
			devices("interfaces: [{name: a}, {name: b, bridge: {}, state: absent}]") + ", networks: [{name: a, pod: {}}, {name: b, multus: {}}]",
		},
		"and is not added again": {
			devices("interfaces: [{name: a}]") + ", networks: [{name: a, pod: {}}]", "interfaces: [{name: b, state: absent, network: {multus: {networkName: b}}}]",
			devices("interfaces: [{name: a}]") + ", networks: [{name: a, pod: {}}]",
		},

		"a hot-plugged volume stays": {withHot, "spec: {volumes: [" + root + "]}", withHot},
		"its disk stays":             {withHot, "spec: {" + devices("disks: [{name: root}]") + "}", withHot},
		"it never comes before a new root": {
			withHot, "spec: {" + devices("disks: [{name: new}]") + ", volumes: [{name: new}]}",
			devices("disks: [{name: new}, {name: hot}]") + ", volumes: [{name: new}, " + hot + "]",
		},

		"flat items merge by name": {
			devices("disks: [{name: root, serial: s, disk: {bus: sata}}]") + ", volumes: [" + root + "]",
			"disks: [{name: more, cdrom: {}}, {name: root, bootOrder: '1', volume: {emptyDisk: {capacity: 1Gi}}}]",
			devices("disks: [{name: root, serial: s, bootOrder: 1, disk: {bus: sata}}, {name: more, cdrom: {}}]") + ", volumes: [{name: root, emptyDisk: {capacity: 1Gi}}]",
		},
		"a default bus leaves the stored one": {
			devices("disks: [{name: a, disk: {bus: sata}}]"), "datavolumes: [{name: a}]",
			devices("disks: [{name: a, disk: {bus: sata}}]") + ", volumes: [{name: a, dataVolume: {name: a}}]",
		},
		"cloud-init comes last": {
			"volumes: [" + root + "]", "cloud_init_nocloud: {userData: {a: b}}",
			devices("disks: [{name: root}, {name: ansiblecloudinitdisk, disk: {bus: virtio}}]") +
				", volumes: [" + root + `, {name: ansiblecloudinitdisk, cloudInitNoCloud: {userData: "#cloud-config\na: b\n"}}]`,
		},
		"cloud-init takes the volume that there is": {
			"volumes: [{name: ci, cloudInitNoCloud: {secretRef: {name: s}, networkData: nd}}]", "cloud_init_nocloud: {userData: '#!a'}",
			devices("") + ", volumes: [{name: ci, cloudInitNoCloud: {userData: '#!a', networkData: nd}}]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			merged := merge(t, c.options, storedVM(t, c.stored)).Object
			assert.Equal(t, objecttest.Parse(t, "{"+c.want+"}"), merged.Map("spec", "template", "spec"))
		})
	}
}

func TestDeclaredHotpluggableVolumesGoWhenOmitted(t *testing.T) {
	const plugged = "{name: %[1]s, persistentVolumeClaim: {claimName: %[1]s, hotpluggable: true}}"
	declared := merge(t, "spec: {"+devices("disks: [{name: mine}]")+", volumes: ["+fmt.Sprintf(plugged, "mine")+"]}", nil).Object
	assert.Equal(t, "mine", declared.Annotation(DeclaredVolumes))
	volumes.merge(declared, objecttest.Parse(t, fmt.Sprintf(plugged, "theirs")))
	disks.merge(declared, object.Object{"name": "theirs"})
	assert.Equal(t, declared, merge(t, "", declared).Object)

	omitted := merge(t, "spec: {volumes: []}", declared)
	assert.Equal(t, []string{"theirs"}, volumes.names(volumes.items(omitted.Object)))
	assert.Equal(t, []string{"theirs"}, disks.names(disks.items(omitted.Object)))
	assert.Equal(t, []string{"theirs"}, omitted.KeptVolumes())
	assert.Empty(t, omitted.Object.Annotation(DeclaredVolumes))
	assert.Equal(t, []string{"VirtualMachine ns/web no longer has the persistent disk mine (volume mine); this task does not delete its data"},
		omitted.Warnings(declared, omitted.Object))
}

func TestDataVolumesKeepTheStoredPVC(t *testing.T) {
	const task = "datavolumes: [{name: a, pvc: {%s}}]"
	for form, pvcs := range map[string][2]string{
		"pvc":     {"storage: 1Gi, storageClassName: fast, accessModes: [ReadWriteMany]", "storage: 2Gi"},
		"storage": {"storage: 2Gi, storageClassName: fast", "accessModes: [ReadWriteMany]"},
	} {
		stored := merge(t, fmt.Sprintf(task, pvcs[0]), nil).Object
		assert.Equal(t, objecttest.Parse(t, form+": {storageClassName: fast, accessModes: [ReadWriteMany], resources: {requests: {storage: 2Gi}}}"),
			templates.find(merge(t, fmt.Sprintf(task, pvcs[1]), stored).Object, "a").Map("spec"))
	}
}

func TestAnotherInstancetypeNeedsNoDryRun(t *testing.T) {
	stored := storedVM(t, devices(""))
	stored.Set("a", "spec", "instancetype", "name")
	for options, want := range map[string]bool{
		"instancetype: {name: a}": false, "instancetype: {inferFromVolume: root}": false,
		"preference: {name: a}": true, "definition: {spec: {instancetype: null}}": true,
	} {
		assert.Equal(t, want, surelyDiffer(stored, merge(t, options, stored).Object), options)
	}
}

func TestRestoredDisksStay(t *testing.T) {
	const (
		prefix = "restore-0e1a4e5c-7d0f-4c55-9c1e-3b0f6f1d2a77-"
		task   = "data_volume_templates: [{metadata: {name: web-root}, spec: {source: {blank: {}}}}], spec: {volumes: [" +
			"{name: root, dataVolume: {name: web-root}}, {name: data, persistentVolumeClaim: {claimName: d, readOnly: true}}, {name: loose, dataVolume: {name: l}}]}"
	)
	restored := merge(t, task, nil).Object
	templates.items(restored)[0].Set(prefix+"root", "metadata", "name")
	volumes.find(restored, "root").Set(prefix+"root", "dataVolume", "name")
	volumes.find(restored, "data").Set(prefix+"data", "persistentVolumeClaim", "claimName")
	volumes.merge(restored, objecttest.Parse(t, "{name: loose, persistentVolumeClaim: {claimName: "+prefix+"loose}}"))
	assert.Empty(t, merge(t, task, restored).Restored, "without KubeVirt's annotation they are names like any other")
	restored.Set("undo-0e1a4e5c-7d0f-4c55-9c1e-3b0f6f1d2a77", "metadata", "annotations", virt.LastRestore)

	for _, options := range []string{task, task + ", force: true"} {
		merged := merge(t, options, restored)
		assert.Equal(t, restored, merged.Object)
		assert.Equal(t, []string{"root", "data", "loose"}, merged.KeptVolumes())
	}
	assert.Equal(t, []string{prefix + "data", prefix + "loose"}, RestoredPVCs(restored))
	assert.Empty(t, merge(t, "disks: [{name: root, volume: {dataVolume: {name: "+prefix+"root}}}]", restored).Restored)
	renamed := merge(t, "spec: {volumes: [{name: root2, dataVolume: {name: web-root}}]}", restored).Object
	assert.Equal(t, []string{"web-root"}, DataVolumes(renamed))
}

func TestFromManifestAddsNothingAndKeepsFinalizers(t *testing.T) {
	stored := storedVM(t, "domain: {devices: {}, firmware: {uuid: u}}")
	stored.Set([]string{"theirs"}, "metadata", "finalizers")
	stored.Set("Halted", "spec", "runStrategy")
	var typer schema.Typer
	manifest := objecttest.Parse(t, `
metadata: {name: web, resourceVersion: "1", labels: {tier: 1}, finalizers: [mine]}
spec: {template: {spec: {domain: {cpu: {cores: "2"}}}}}
status: {created: false}`)

	merged := FromManifest(&typer, "definition", manifest, true).Merge(virt.VMs.Named("ns", "web"), stored).Object
	require.NoError(t, typer.Err())
	assert.Equal(t, objecttest.Parse(t, `{name: web, namespace: ns, labels: {tier: "1"}, finalizers: [theirs, mine]}`), merged.Map("metadata"))
	assert.Equal(t, objecttest.Parse(t, `{runStrategy: Halted, template: {spec: {domain: {devices: {}, cpu: {cores: 2}, firmware: {uuid: u}}}}}`), merged.Map("spec"))
}

func TestPlanValidatesOnlyWhatItWouldBreak(t *testing.T) {
	faulty := storedVM(t, devices("")+", volumes: [{containerDisk: {image: a}}]")
	for options, fault := range map[string]string{"": "", "labels: {a: b}": "", "disks: [{name: a, volume: {emptyDisk: {}}}]": "capacity is required"} {
		request := mustPrepare(t, options)
		write, _, err := request.Wanted(faulty).Plan(request.Ref, faulty)
		assert.Equal(t, options == "", write == nil, options)
		if fault == "" {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, fault)
			assert.NotContains(t, err.Error(), "name is required")
		}
	}
}

// Whatever tasks came before, one that has been applied has nothing left to do, and none loses what the cluster added.
func TestAnyTaskIsIdempotent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // a fixed sequence is the point
	choices := [][]string{
		{"", "labels: {a: 1}", "labels: {a: null}"},
		{"", "running: false", "run_strategy: Manual", "keep_power: true"},
		{"", "memory: 1024Mi", "cpu_cores: 2", "vcpus: 6", "guest_memory: 3Gi", "bootloader: efi", "bootloader: bios"},
		{"", "cloud_init_nocloud: {userData: {a: 1}}", "cloud_init_nocloud: {secretRef: {name: s}}"},
		{"", "datavolumes: [{name: dv, source: {blank: {}}, pvc: {storage: 1Gi}}]", "disks: [{name: own, volume: {dataVolume: {name: o, hotpluggable: true}}}]"},
		{
			"", "force: true, spec: {}", "spec: {volumes: [{name: root, containerDisk: {image: a}}]}", "spec: {volumes: null, domain: null}",
			"spec: {" + devices("disks: [{name: root, disk: {readonly: false}}], interfaces: [{name: lan}]") + "}",
			"definition: {spec: {running: true, template: {spec: {volumes: [{name: ci, cloudInitConfigDrive: {userData: '#!a'}}]}}}}",
		},
	}
	for range 100 {
		stored := storedVM(t, "domain: {firmware: {uuid: u, serial: s}, devices: {disks: [{name: hot}]}}, volumes: [{name: hot, dataVolume: {name: h, hotpluggable: true}}]")
		for range 4 {
			var picked []string
			for _, group := range choices {
				if choice := group[random.IntN(len(group))]; choice != "" {
					picked = append(picked, choice)
				}
			}
			options := strings.Join(picked, ", ")
			request, untouched := mustPrepare(t, options), stored.Clone()
			merged := request.Wanted(stored).Merge(request.Ref, stored).Object
			require.Equal(t, untouched, stored, options)

			stored = schema.Canonical(merged)
			write, again, err := request.Wanted(stored).Plan(request.Ref, stored)
			require.NoError(t, err, options)
			require.Nil(t, write, "%s on %v leaves %v", options, untouched, object.Difference(stored, again.Object))
			require.Equal(t, "u", stored.String(inVMISpec("domain.firmware.uuid")...), options)
			require.NotNil(t, volumes.find(stored, "hot"), options)
			require.NotNil(t, disks.find(stored, "hot"), options)
		}
	}
}
