package live

import (
	"cmp"
	"slices"
	"strings"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// Facts are what the pending changes follow from.
type Facts struct {
	// VM has its instancetype and preference expanded, where that was possible.
	VM, VMI object.Object
	// Before is the VM before this task's edit, or nil if there was none.
	Before object.Object
	// RestartRequired is KubeVirt's word, or a prediction of it. Without it, a difference in a field that cannot
	// change live is taken for a webhook's rewriting of the VMI, which a restart would only repeat.
	RestartRequired bool
	// Misplaced are the template's rules that the guest's node breaks, among nodeSelector, affinity and tolerations.
	Misplaced []string
	// EarlierMigration is the [EndedMigration] from before this task's edit could have an effect.
	EarlierMigration string
}

// EndedMigration returns the UID of a VMI's last migration, or "" if there is none or it is under way.
func EndedMigration(vmi object.Object) string {
	if state := vmi.Map("status", "migrationState"); state.Bool("completed") || state.Bool("failed") {
		return state.String("migrationUid")
	}
	return ""
}

// Withdrawn reports whether KubeVirt has taken up a larger size than the VM now asks for. A migration would plug that in all the same.
func Withdrawn(vm, vmi object.Object) bool {
	want, have := templateSpec(vm), vmi.Map("spec")
	exceeds := func(path string) bool {
		wanted := amount(want.Get(keys(path)...))
		return wanted > 0 && amount(have.Get(keys(path)...)) > wanted
	}
	return vmi.Condition(cpuChange).True() && exceeds(sockets) || vmi.Condition(memoryChange).True() && exceeds(guestMemory)
}

// Drifted reports whether the guest may differ from what it was started as.
func (f Facts) Drifted() bool {
	return f.Before != nil || f.RestartRequired || f.VM.Int("status", "observedGeneration") != f.VM.Generation() ||
		f.VMI.Get("status", "migrationState") != nil
}

// Pending compares a VM's template with its VMI's spec, and that with the VMI's status. The list is never nil.
func Pending(f Facts) Changes {
	c := compareSpecs(f)
	for _, rule := range f.Misplaced {
		c.migrate(field{path: rule}, object.Equal(c.want[rule], c.have[rule]))
	}
	c.size()
	c.volumes()
	c.interfaces()
	return c.finish()
}

// Asked is Pending for an edit of a VM whose VMI cannot be read: what the edit asks for, and what the VM's conditions show.
func Asked(before, vm object.Object, restartRequired bool) Changes {
	c := compareSpecs(Facts{VM: vm, VMI: likelyVMI(before), Before: before, RestartRequired: restartRequired})
	for _, announced := range Announced(vm, false) {
		c.add(announced)
	}
	return c.finish()
}

func compareSpecs(f Facts) *comparison {
	c := &comparison{Facts: f, want: templateSpec(f.VM), have: f.VMI.Map("spec"), changes: Changes{}}
	for _, changed := range againstVMI(f.VM, f.VMI, f.Before) {
		c.requested(changed)
	}
	// The order decides what boots, but KubeVirt asks for no restart.
	if f.Drifted() && !slices.Equal(bootDisks(c.want, c.have), bootDisks(c.have, c.want)) {
		c.add(Change{Field: field{path: disks}.String(), Needs: Restart})
	}
	return c
}

// bootDisks returns, in the order of spec, the disks that other has too and that are not hot-plugged.
func bootDisks(spec, other object.Object) (names []string) {
	for _, disk := range spec.Items(keys(disks)...) {
		name := disk.String("name")
		if named(other, disks, name) != nil && !vmspec.Hotpluggable(named(spec, volumes, name)) && !vmspec.Hotpluggable(named(other, volumes, name)) {
			names = append(names, name)
		}
	}
	return names
}

func (c *comparison) finish() Changes {
	if c.RestartRequired && !c.explained {
		c.explainRestart()
	}
	c.metadata("labels")
	c.metadata("annotations")
	slices.SortFunc(c.changes, func(a, b Change) int { return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Needs, b.Needs)) })
	return c.changes
}

type comparison struct {
	Facts
	want, have object.Object
	changes    Changes
	// explained says that a cause of RestartRequired has been found.
	explained bool
}

// add keeps the first word on each field. A NIC alone can need both: a migration to appear, and a restart for its settings.
func (c *comparison) add(change Change) {
	said := func(other Change) bool {
		return other.Field == change.Field && (other.Needs == change.Needs || !isNIC(change))
	}
	if !slices.ContainsFunc(c.changes, said) {
		c.changes = append(c.changes, change)
	}
}

func (c *comparison) migrate(changed field, accepted bool) {
	c.add(byMigration(c.VMI, changed, accepted))
}

func (c *comparison) hotplug(changed field, accepted bool) {
	c.add(Change{Field: changed.String(), Needs: Hotplug, Accepted: accepted})
}

// requested sorts a difference that KubeVirt has not passed on to the VMI.
func (c *comparison) requested(changed field) {
	want, have := named(c.want, volumes, changed.item), named(c.have, volumes, changed.item)
	storage := changed.path == volumes || changed.path == disks
	plugs := storage && (want == nil || vmspec.Hotpluggable(want)) && (have == nil || vmspec.Hotpluggable(have)) && (want != nil || have != nil)
	switch {
	case storage && (want["memoryDump"] != nil || have["memoryDump"] != nil):
	// A volume that the template never had was plugged into the VMI alone.
	case plugs && changed.path == volumes && (want != nil || named(templateSpec(c.Before), volumes, changed.item) != nil):
		c.hotplug(changed, false)
	// KubeVirt neither applies new settings to a plugged disk nor asks for a restart.
	case plugs && want != nil && have != nil && named(c.want, disks, changed.item) != nil:
		c.add(Change{Field: changed.String(), Needs: Restart})
	case plugs:
	case (changed.path == interfaces || changed.path == networks) && c.plugsNIC(changed.item):
	case c.RestartRequired:
		c.explained = true
		c.add(Change{Field: changed.String(), Needs: Restart})
	case (changed.path == sockets || changed.path == guestMemory) && c.want.Get(keys(changed.path)...) != nil,
		changed.path == volumes && movesStorage(c.VM, want, have),
		changed.path == networks && named(c.want, networks, changed.item).Get("multus") != nil && c.Before != nil:
		c.migrate(changed, false)
	// Nor does it ask for one when a new NIC has a binding that it cannot plug, or while CDI is filling a new disk.
	case changed.path == interfaces && named(c.have, interfaces, changed.item) == nil,
		changed.path == volumes && want != nil && (have == nil || vmspec.PVCOf(want) != vmspec.PVCOf(have)):
		c.add(Change{Field: changed.String(), Needs: Restart})
	}
}

func migratesVolumes(vm object.Object) bool {
	return vm.String("spec", "updateVolumesStrategy") == string(kubevirtv1.UpdateVolumesStrategyMigration)
}

func movesStorage(vm, to, from object.Object) bool {
	return migratesVolumes(vm) && vmspec.PVCOf(to) != "" && vmspec.PVCOf(from) != ""
}

// size compares the CPUs and memory of the VMI's spec with those that the guest has.
func (c *comparison) size() {
	topology, memory := c.VMI.Map("status", "currentCPUTopology"), c.VMI.Map("status", "memory")
	if topology != nil && max(topology.Int("sockets"), 1) != max(c.have.Int(keys(sockets)...), 1) {
		c.migrate(field{path: sockets}, c.VMI.Condition(cpuChange).True())
	}
	wanted, given := amount(c.have.Get(keys(guestMemory)...)), amount(memory["guestRequested"])
	switch {
	case wanted == 0 || given == 0:
	case wanted != given && c.VMI.Condition(memoryChange).False():
		c.explained = true
		c.add(Change{Field: field{path: guestMemory}.String(), Needs: Restart})
	case wanted != given:
		c.migrate(field{path: guestMemory}, c.VMI.Condition(memoryChange).True())
	// The memory is there, and it is up to the guest's driver to take it.
	case given > amount(memory["guestAtBoot"]) && amount(memory["guestCurrent"]) < given:
		c.hotplug(field{path: guestMemory}, false)
	}
}

func amount(quantity any) int64 {
	parsed, _ := object.ParseQuantity(object.QuantityText(quantity))
	return parsed.Value()
}

// volumes finds those that are on their way in, out, or to other storage.
func (c *comparison) volumes() {
	for _, volume := range c.have.Items(volumes) {
		name := volume.String("name")
		phase := named(c.VMI, "status.volumeStatus", name).String("phase")
		if vmspec.Hotpluggable(volume) && named(c.want, volumes, name) != nil && phase != string(kubevirtv1.VolumeReady) {
			c.hotplug(field{volumes, name}, true)
		}
	}
	for _, reported := range c.VMI.Items("status", "volumeStatus") {
		name := reported.String("name")
		if reported["hotplugVolume"] != nil && named(c.have, volumes, name) == nil && named(c.have, "utilityVolumes", name) == nil {
			c.hotplug(field{volumes, name}, true)
		}
	}
	for _, moving := range c.VMI.Items("status", "migratedVolumes") {
		c.migrate(field{volumes, moving.String("volumeName")}, c.VMI.Condition(volumesChange).True())
	}
}

// explainRestart accounts for a RestartRequired that no difference has explained.
func (c *comparison) explainRestart() {
	// Before 1.7, under the rollout strategy Stage, KubeVirt asks for one in place of plugging a declared volume.
	for i, change := range c.changes {
		if change.AwaitsVolumeUptake() {
			c.changes[i].Needs, c.explained = Restart, true
		}
	}
	if !c.explained {
		c.add(Change{Field: c.hiddenCause(), Needs: Restart})
	}
}

// hiddenCause names what needs a restart when no difference shows it.
func (c *comparison) hiddenCause() string {
	for _, matcher := range []string{"instancetype", "preference"} {
		if now := c.VM.String("spec", matcher, "name"); now != "" && c.Before != nil && now != c.Before.String("spec", matcher, "name") {
			return matcher
		}
	}
	// Before 1.6, KubeVirt plugs a NIC and asks for a restart all the same.
	if i := slices.IndexFunc(c.changes, isNIC); i >= 0 && c.Before != nil && !vmspec.RestartRequired(c.Before) {
		return c.changes[i].Field
	}
	return wholeSpec
}

// metadata finds the labels or annotations that the VMI lacks. KubeVirt copies them only at a start, and asks for none.
// Others add their own to a VMI, so a removed one shows only against the VM before the edit.
func (c *comparison) metadata(kind string) {
	if !c.Drifted() {
		return
	}
	path := []string{"spec", "template", "metadata", kind}
	want, have := c.VM.Map(path...), c.VMI.Map("metadata", kind)
	for key := range object.Merge(c.Before.Map(path...), want) {
		if want[key] != have[key] && !isKeptInStep(key) {
			c.add(Change{Field: "metadata." + kind + "[" + key + "]", Needs: Restart})
		}
	}
}

// isKeptInStep reports whether KubeVirt itself copies an annotation between a template and its running VMI.
func isKeptInStep(key string) bool {
	return strings.HasPrefix(key, "kubevirt.io/pci-") || strings.HasPrefix(key, "descheduler.alpha.kubernetes.io/")
}

// AsWanted returns as much of a VMI as decides where it may run, under the rules of its VM's template.
func AsWanted(vm, vmi object.Object) object.Object {
	wanted := virt.VMIs.Named(vmi.Namespace(), vmi.Name()).Stub()
	wanted.Set(vmi.UID(), "metadata", "uid")
	wanted.Set(vmi.Get("metadata", "labels"), "metadata", "labels")
	wanted.Set(vmi.Get("status", "nodeName"), "status", "nodeName")
	wanted.Set(vmi.Get("status", "phase"), "status", "phase")
	for _, rule := range []string{"nodeSelector", "affinity", "tolerations", "topologySpreadConstraints"} {
		wanted.Set(vm.Get("spec", "template", "spec", rule), "spec", rule)
	}
	return wanted
}
