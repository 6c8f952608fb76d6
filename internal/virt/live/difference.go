package live

import (
	"maps"
	"slices"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
)

// Paths in a VMI's spec.
const (
	wholeSpec   = "spec"
	sockets     = "domain.cpu.sockets"
	guestMemory = "domain.memory.guest"
	volumes     = "volumes"
	disks       = "domain.devices.disks"
	networks    = "networks"
	interfaces  = "domain.devices.interfaces"
	inputs      = "domain.devices.inputs"
)

// field is a dotted path in a VMI's spec, and the name of an item if the path leads to a list of named ones.
type field struct{ path, item string }

func (f field) String() string {
	if f.item == "" {
		return wholeSpec + "." + f.path
	}
	return wholeSpec + "." + f.path + "[" + f.item + "]"
}

func isPlacement(path string) bool {
	return path == "nodeSelector" || path == "affinity" || path == "tolerations"
}

func keys(path string) []string { return strings.Split(path, ".") }

func templateSpec(vm object.Object) object.Object { return vm.Map("spec", "template", "spec") }

// named returns the item of that name from a list, or nil.
func named(holder object.Object, list, name string) object.Object {
	return holder.Item(name, keys(list)...)
}

// differ finds the fields in which two specs differ, whether or not our Go types know them.
type differ struct {
	// excused tells whether a value that only the second spec has is no difference. nil excuses none.
	excused func(path string, value any) bool
}

func (d differ) fields(path string, want, have any) (found []field) {
	wantMap, haveMap := asMap(want), asMap(have)
	wantList, _ := want.([]any)
	haveList, _ := have.([]any)
	switch {
	case object.Equal(want, have) || object.SameQuantity(want, have):
		return nil
	case isPlacement(path):
		if len(wantMap)+len(haveMap)+len(wantList)+len(haveList) == 0 {
			return nil
		}
	case len(wantMap)+len(haveMap) > 0:
		both := map[string]any{}
		maps.Copy(both, wantMap)
		maps.Copy(both, haveMap)
		for _, key := range slices.Sorted(maps.Keys(both)) {
			found = append(found, d.fields(strings.TrimPrefix(path+"."+key, "."), wantMap[key], haveMap[key])...)
		}
		return found
	case wantList != nil || haveList != nil:
		return d.items(path, wantList, haveList)
	case want == nil && d.excused != nil && d.excused(path, have):
		return nil
	}
	return []field{{path: path}}
}

// items compares lists by name if their items have names, and otherwise by position.
func (d differ) items(path string, want, have []any) (found []field) {
	wantNames, haveNames := namesOf(want), namesOf(have)
	all := slices.Concat(wantNames, haveNames)
	if slices.Contains(all, "") {
		if slices.EqualFunc(want, have, func(a, b any) bool { return d.fields(path, a, b) == nil }) {
			return nil
		}
		return []field{{path: path}}
	}
	slices.Sort(all)
	for _, name := range slices.Compact(all) {
		i, j := slices.Index(wantNames, name), slices.Index(haveNames, name)
		if i < 0 || j < 0 || d.fields(path, want[i], have[j]) != nil {
			found = append(found, field{path, name})
		}
	}
	return found
}

func namesOf(items []any) []string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = asMap(item).String("name")
	}
	return names
}

func asMap(value any) object.Object {
	if whole, isObject := value.(object.Object); isObject {
		return whole
	}
	plain, _ := value.(map[string]any)
	return plain
}

// againstVMI returns the fields in which a VM's template differs from its VMI, but for what KubeVirt fills in.
// before, which may be nil, is the VM before an edit: what that had in its template was not filled in.
func againstVMI(vm, vmi, before object.Object) []field {
	want, have := templateSpec(vm).Clone(), vmi.Map("spec").Clone()
	if want == nil || have == nil {
		return nil
	}
	addImplicitDevices(want, have)
	// A NIC's state is compared with the VMI's status.
	for _, nic := range slices.Concat(want.Items(keys(interfaces)...), have.Items(keys(interfaces)...)) {
		delete(nic, "state")
	}
	return differ{excused: func(path string, value any) bool {
		return Unexpanded(vm) || isDefault(path, value, want) && templateSpec(before).Get(keys(path)...) == nil
	}}.fields("", want, have)
}

// Unexpanded reports whether an instancetype or preference gives the VM fields that its template does not show.
func Unexpanded(vm object.Object) bool {
	return vm.Get("spec", "instancetype") != nil || vm.Get("spec", "preference") != nil
}

// addImplicitDevices gives a template the pod network, the tablet and the disks that KubeVirt adds to a VMI unasked.
func addImplicitDevices(want, have object.Object) {
	if len(want.Items(networks)) == 0 && want.Get("domain", "devices", "autoattachPodInterface") != false && named(have, networks, "default") != nil {
		want.Set([]object.Object{named(have, networks, "default")}, networks)
		want.Set([]object.Object{named(have, interfaces, "default")}, keys(interfaces)...)
	}
	if len(want.Items(keys(inputs)...)) == 0 && want.Bool("domain", "devices", "autoattachInputDevice") {
		want.Set(have.Get(keys(inputs)...), keys(inputs)...)
	}
	for _, disk := range have.Items(keys(disks)...) {
		if name := disk.String("name"); named(want, volumes, name) != nil && named(want, disks, name) == nil {
			want.Set(append(want.Items(keys(disks)...), object.Object{"name": name}), keys(disks)...)
		}
	}
}

// isDefault reports whether KubeVirt may have given a VMI this value where the template has none (pkg/defaults).
func isDefault(path string, value any, template object.Object) bool {
	switch path {
	case "domain.cpu.cores", "domain.cpu.threads":
		return object.Equal(value, int64(1))
	case sockets:
		resources := template.Map("domain", "resources")
		return object.Equal(value, int64(1)) || resources.Get("limits", "cpu") != nil || resources.Get("requests", "cpu") != nil
	case "domain.firmware.bootloader.efi.secureBoot":
		return template.String("architecture") == "arm64"
	// Other features depend on these.
	case "domain.features.hyperv.vpindex.enabled", "domain.features.hyperv.synic.enabled", "domain.features.hyperv.vapic.enabled":
		return template.Get("domain", "features", "hyperv") != nil
	case "architecture", "evictionStrategy", "startStrategy", "domain.machine.type", "domain.firmware.uuid", "domain.cpu.maxSockets", "domain.cpu.model",
		guestMemory, "domain.memory.maxGuest", "domain.resources", "domain.resources.requests.memory", "domain.resources.requests.cpu",
		"domain.features.acpi.enabled", disks + ".disk.bus", disks + ".cdrom.bus", disks + ".cdrom.readonly", disks + ".cdrom.tray",
		disks + ".lun.bus", inputs + ".bus", inputs + ".type", volumes + ".containerDisk.imagePullPolicy":
		return true
	}
	// A feature, timer, watchdog or probe that the template has gets the rest of its settings.
	steps := keys(path)
	completed := slices.ContainsFunc([]string{"domain.features.", "domain.clock.", "domain.devices.watchdog.", "readinessProbe.", "livenessProbe."},
		func(prefix string) bool { return strings.HasPrefix(path, prefix) })
	return completed && template.Get(steps[:len(steps)-1]...) != nil
}
