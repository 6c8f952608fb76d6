package snapshots

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
	"virtgo.kubevirt/internal/virt/ownership"
)

const vmWithDisks = `
spec: {template: {spec: {volumes: [
  {name: os, containerDisk: {image: fedora}},
  {name: init, cloudInitNoCloud: {userData: x}},
  {name: data, dataVolume: {name: web-data}},
  {name: logs, persistentVolumeClaim: {claimName: web-logs}}]}}}
status: {volumeSnapshotStatuses: [
  {name: os, reason: Snapshot is not supported for this volumeSource type},
  {name: data, reason: PVC not found},
  {name: logs, reason: "No VolumeSnapshotClass: none"}]}`

func TestOnlyPersistentDisksAreGaps(t *testing.T) {
	t.Parallel()
	vm := objecttest.Parse(t, vmWithDisks)
	assert.Equal(t, "the disk web-logs of the volume logs (No VolumeSnapshotClass: none)", ForeseenGaps(vm).String())
	assert.Nil(t, GapsOf(objecttest.Parse(t, `status: {snapshotVolumes: {excludedVolumes: [os, init]}}`), vm))
	assert.Equal(t, "the disk web-data of the volume data and the volume persistent-state-for-web",
		GapsOf(objecttest.Parse(t, `status: {snapshotVolumes: {excludedVolumes: [os, data, persistent-state-for-web]}}`), vm).String())
}

func TestTheServersClockOrdersSnapshots(t *testing.T) {
	t.Parallel()
	taken := func(name, created, requested string) object.Object {
		return object.Object{"metadata": map[string]any{"name": name, "creationTimestamp": created, "annotations": map[string]any{RequestedAt: requested}}}
	}
	snapshots := []object.Object{taken("fast client", "1", "9"), taken("earlier", "2", "2.1"), taken("later", "2", "2.2")}
	slices.SortFunc(snapshots, NewestFirst)
	assert.Equal(t, []string{"later", "earlier", "fast client"}, []string{snapshots[0].Name(), snapshots[1].Name(), snapshots[2].Name()})
}

func TestWhatARestoreDoesToEachDisk(t *testing.T) {
	t.Parallel()
	content := Content(objecttest.Parse(t, `
spec:
  volumeBackups:
    - {volumeName: root}
    - {volumeName: plugged, persistentVolumeClaim: {metadata: {ownerReferences: [{kind: DataVolume, name: plugged}]}}}
    - {volumeName: owned, persistentVolumeClaim: {metadata: {ownerReferences: [{kind: VirtualMachine, name: web}]}}}
    - {volumeName: borrowed, persistentVolumeClaim: {metadata: {ownerReferences: [{kind: VirtualMachine, name: db}]}}}
  source:
    virtualMachine:
      metadata: {name: web}
      spec:
        dataVolumeTemplates: [{metadata: {name: web-root}}, {metadata: {name: web-skipped}}]
        template: {spec: {volumes: [
          {name: root, dataVolume: {name: web-root, hotpluggable: true}},
          {name: skipped, dataVolume: {name: web-skipped}},
          {name: plugged, dataVolume: {name: plugged, hotpluggable: true}},
          {name: owned, persistentVolumeClaim: {claimName: owned, hotpluggable: true}},
          {name: borrowed, persistentVolumeClaim: {claimName: borrowed}}]}}`))
	now := objecttest.Parse(t, `spec: {dataVolumeTemplates: [{metadata: {name: web-root}}, {metadata: {name: web-skipped}}, {metadata: {name: web-later}}]}`)

	assert.Equal(t, []string{"plugged", "borrowed"}, content.Independent())
	assert.Equal(t, []string{"web-root", "web-later"}, content.Obsolete(now))
	unsaved := content.Unsaved(objecttest.Parse(t, `spec: {template: {spec: {volumes: [{name: os, containerDisk: {}}, {name: root, dataVolume: {name: moved}},
		{name: skipped, dataVolume: {name: moved-too}}, {name: later, dataVolume: {name: web-later}}]}}}`))
	assert.Equal(t, []string{"moved-too", "web-later"}, ownership.Mounted(unsaved))
	assert.Empty(t, content.Unsaved(content.VM()))
	assert.Equal(t, []string{"plugged"}, LosingHotplug(content.VM()))
}

func TestDoubtKnowsBothNames(t *testing.T) {
	t.Parallel()
	for indication, want := range map[string]string{"QuiesceFailed": "QuiesceFailed", "QuiesceTimeout": "QuiesceTimeout", "NoGuestAgent": ""} {
		assert.Equal(t, want, Doubt(objecttest.Parse(t, "status: {indications: [Online, "+indication+"]}")))
	}
}

func TestSharedIdentity(t *testing.T) {
	t.Parallel()
	cloudInit := func(fields string) string {
		return "spec: {volumes: [{name: init, cloudInitNoCloud: {" + fields + "}}]}"
	}
	inNetworkData := []string{"a static address in cloud-init's networkData"}
	for template, want := range map[string][]string{
		"spec: {hostname: db}": {"the hostname db"},
		cloudInit(`userData: "#cloud-config\nfqdn: db.example"`):                                      {"the hostname in cloud-init's userData"},
		cloudInit(`userData: "#!/bin/sh\nhostname"`):                                                  nil,
		cloudInit(`networkData: "ethernets: {eth0: {addresses: [10.0.0.5/24]}}"`):                     inNetworkData,
		cloudInit(`networkData: "config: [{type: physical, subnets: [{type: static}]}]"`):             inNetworkData,
		cloudInit(`networkDataBase64: YWRkcmVzc2VzOiBbYV0=`):                                          inNetworkData,
		cloudInit(`networkData: "ethernets: {eth0: {dhcp4: true, nameservers: {addresses: [dns]}}}"`): nil,
		"metadata: {annotations: {ovn.kubernetes.io/ip_address: 10.0.0.5}}":                           {"a static address in the annotation ovn.kubernetes.io/ip_address"},
	} {
		assert.Equal(t, want, SharedIdentity(objecttest.Parse(t, "spec: {template: {"+template+"}}")), template)
	}
}

func TestIsOfTellsAVMFromAnEarlierOneOfItsName(t *testing.T) {
	vm := objecttest.Parse(t, `metadata: {name: db, uid: new, creationTimestamp: "2026-01-02T00:00:00Z"}`)
	const before, after = `"2026-01-01T00:00:00Z"`, `"2026-01-03T00:00:00Z"`
	for name, test := range map[string]struct {
		uid, created, taken string
		isOf, fits          bool
	}{
		"its own":                       {"new", after, after, true, true},
		"another UID":                   {"old", before, before, false, false},
		"a UID that KubeVirt overwrote": {"new", before, before, false, true},
		"asked for before the VM":       {"new", before, after, true, true},
		"not taken yet":                 {"null", before, "null", true, true},
		"a controller's slow clock":     {"new", after, before, true, true},
	} {
		snapshot := objecttest.Parse(t, "{metadata: {creationTimestamp: "+test.created+"}, spec: {source: {name: db}}, "+
			"status: {sourceUID: "+test.uid+", creationTime: "+test.taken+"}}")
		assert.Equal(t, test.isOf, IsOf(snapshot, vm), name)
		assert.Equal(t, test.fits, Fits(snapshot, vm), name)
	}
}
