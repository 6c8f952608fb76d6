// Package live tells which of a VM's edits its running guest lacks, and what each needs to get there.
package live

import (
	"slices"
	"strings"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// Need is what brings a change to the guest.
type Need string

// The needs.
const (
	Restart   Need = "restart"
	Migration Need = "migration"
	Hotplug   Need = "hotplug"
)

// Change is one thing that the VM asks for and its guest lacks.
type Change struct {
	// Its path in the VM's template, such as `spec.domain.cpu.sockets` or `spec.volumes[data]`. It is `spec` where
	// KubeVirt asks for a restart and the field cannot be told, or `instancetype` or `preference` if that was edited.
	Field string `json:"field"`
	// What brings it to the guest: `restart`, `migration` or `hotplug`.
	Needs Need `json:"needs"`
	// Accepted says that KubeVirt has taken the change up on the VMI. Until then only the VM has it.
	Accepted bool `json:"-"`
	// Immovable says that a migration would do, if the guest could migrate.
	Immovable bool `json:"-"`
}

// PlugsVolume reports whether the change is to plug or unplug a volume.
func (c Change) PlugsVolume() bool {
	return c.Needs == Hotplug && strings.HasPrefix(c.Field, field{path: volumes}.String())
}

// AwaitsVolumeUptake reports whether KubeVirt has yet to start plugging or unplugging a volume.
func (c Change) AwaitsVolumeUptake() bool {
	return c.PlugsVolume() && !c.Accepted
}

// Changes are ordered by field.
type Changes []Change

// Needing returns the fields of the changes that have this need.
func (c Changes) Needing(need Need) (fields []string) {
	for _, change := range c {
		if change.Needs == need {
			fields = append(fields, change.Field)
		}
	}
	return fields
}

// Has reports whether a change has this need, and has or has not been accepted.
func (c Changes) Has(need Need, accepted bool) bool {
	return slices.ContainsFunc(c, func(change Change) bool { return change.Needs == need && change.Accepted == accepted })
}

// The conditions of a VMI that say that a change is under way. Its VM has copies.
const (
	cpuChange         = string(kubevirtv1.VirtualMachineInstanceVCPUChange)
	memoryChange      = string(kubevirtv1.VirtualMachineInstanceMemoryChange)
	volumesChange     = string(kubevirtv1.VirtualMachineInstanceVolumesChange)
	migrationRequired = string(kubevirtv1.VirtualMachineInstanceMigrationRequired)
)

// Announced returns the changes that a VM's own conditions show, for when its VMI is not read. It is never nil.
func Announced(vm object.Object, restartRequired bool) Changes {
	changes := Changes{}
	if !vmspec.HasGuest(vm) {
		return changes
	}
	if restartRequired {
		changes = append(changes, Change{Field: wholeSpec, Needs: Restart})
	}
	for _, sign := range [][2]string{{cpuChange, sockets}, {memoryChange, guestMemory}, {migrationRequired, networks}, {volumesChange, volumes}} {
		if vm.Condition(sign[0]).True() {
			changes = append(changes, byMigration(vm, field{path: sign[1]}, true))
		}
	}
	return changes
}

// MayLack reports whether a VM's guest can have pending changes that a restart or a migration applies.
func MayLack(vm object.Object) bool {
	spec := templateSpec(vm)
	return vm.Int("status", "observedGeneration") != vm.Generation() || len(Announced(vm, vmspec.RestartRequired(vm))) > 0 ||
		spec["nodeSelector"] != nil || spec["affinity"] != nil
}

// byMigration is a change that a migration applies, or a restart if the guest cannot move. holder is the VM or its VMI.
func byMigration(holder object.Object, changed field, accepted bool) Change {
	// A storage migration also moves a guest whose disks tie it to its node.
	if Immovable(holder) != "" && changed.path != volumes {
		return Change{Field: changed.String(), Needs: Restart, Immovable: true}
	}
	return Change{Field: changed.String(), Needs: Migration, Accepted: accepted}
}

// Immovable returns KubeVirt's reason why the guest of a VM or VMI cannot be live-migrated, or "".
func Immovable(holder object.Object) string {
	if migratable := holder.Condition(string(kubevirtv1.VirtualMachineInstanceIsMigratable)); migratable.False() {
		return "it is not live-migratable (" + migratable.Cause() + ")"
	}
	return ""
}
