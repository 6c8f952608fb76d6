package model

import (
	"cmp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"virtgo.kubevirt/tests/harness"
)

type object = harness.Object

// state is the objects of the namespace, each kind in the order of their names.
type state map[harness.Kind][]object

var kinds = []harness.Kind{
	harness.Clone, harness.Restore, harness.Snapshot, harness.Migration, harness.VM, harness.VMI, harness.DataVolume, harness.PVC,
}

func look(t *testing.T, h *harness.Harness, options metav1.ListOptions) state {
	seen := state{}
	for _, kind := range kinds {
		list, err := h.Resource(kind).List(t.Context(), options)
		require.NoError(t, err)
		for _, item := range list.Items {
			seen[kind] = append(seen[kind], item.Object)
		}
	}
	return seen
}

func nameOf(o object) string { return o.Text("metadata.name") }

func uidOf(o object) string { return o.Text("metadata.uid") }

func holds(o object, condition string) bool {
	return o.Text("status.conditions[type="+condition+"].status") == "True"
}

func first(objects []object, matches func(object) bool) object {
	if at := slices.IndexFunc(objects, matches); at >= 0 {
		return objects[at]
	}
	return nil
}

// get returns nil if there is no such object.
func (s state) get(kind harness.Kind, name string) object {
	return first(s[kind], func(o object) bool { return nameOf(o) == name })
}

// withUID tells an object from a later one of its name.
func (s state) withUID(kind harness.Kind, uid string) object {
	return first(s[kind], func(o object) bool { return uidOf(o) == uid })
}

func (s state) names(kind harness.Kind) (names []string) {
	for _, o := range s[kind] {
		names = append(names, nameOf(o))
	}
	return names
}

// lacking names the objects of a kind that other does not have.
func (s state) lacking(other state, kind harness.Kind) (names []string) {
	for _, o := range s[kind] {
		if other.withUID(kind, uidOf(o)) == nil {
			names = append(names, nameOf(o))
		}
	}
	return names
}

// disksOf returns the PVC's name for each persistent volume of a VM or VMI.
func disksOf(o object) map[string]string {
	disks := map[string]string{}
	for _, volume := range slices.Concat(o.Objects("spec.template.spec.volumes"), o.Objects("spec.volumes")) {
		if disk := cmp.Or(volume.Text("dataVolume.name"), volume.Text("persistentVolumeClaim.claimName")); disk != "" {
			disks[volume.Text("name")] = disk
		}
	}
	return disks
}

// usersOf names the VMs that have a disk, in their spec or in their guest.
func (s state) usersOf(disk string) (users []string) {
	for _, o := range slices.Concat(s[harness.VM], s[harness.VMI]) {
		for _, used := range disksOf(o) {
			if used == disk && !slices.Contains(users, nameOf(o)) {
				users = append(users, nameOf(o))
			}
		}
	}
	return users
}

// owns reports whether Kubernetes would delete a disk with a VM.
func (s state) owns(vm object, disk string) bool {
	reference := "metadata.ownerReferences[uid=" + uidOf(vm) + "]"
	return s.get(harness.PVC, disk).Has(reference) || s.get(harness.DataVolume, disk).Has(reference)
}

// moveSource returns the disk that a storage migration of a volume has yet to copy, or "".
// Until then KubeVirt keeps the guest on that disk, or bars the VM's start.
func (s state) moveSource(vm, volume string) string {
	source := "migratedVolumes[volumeName=" + volume + "].sourcePVCInfo.claimName"
	if o := s.get(harness.VM, vm); holds(o, "ManualRecoveryRequired") {
		return o.Text("status.volumeUpdateState.volumeMigrationState." + source)
	}
	return s.get(harness.VMI, vm).Text("status." + source)
}

// dataDisk returns the PVC that has the data of a volume of a VM or VMI.
func (s state) dataDisk(o object, volume string) object {
	return s.get(harness.PVC, cmp.Or(s.moveSource(nameOf(o), volume), disksOf(o)[volume]))
}
