package model

import (
	"maps"
	"slices"
	"strings"

	"virtgo.kubevirt/tests/harness"
)

// The names are few, so that later VMs meet what earlier ones have left.
var vmNames = []string{"a", "b", "c"}

// someVM is mostly the one that the last step was about.
func (s *sequence) someVM() string {
	if vm := s.last().vm; s.now.get(harness.VM, vm) != nil && !s.oneIn(4) {
		return vm
	}
	return pick(s, s.now.names(harness.VM)...)
}

func (s *sequence) freeNames() []string {
	return slices.DeleteFunc(slices.Clone(vmNames), func(name string) bool { return s.now.get(harness.VM, name) != nil })
}

// createVM sometimes names the root disk as other VMs do.
func (s *sequence) createVM() *step {
	free := s.freeNames()
	if len(free) == 0 {
		return nil
	}
	name, class, strategy := pick(s, free...), s.someClass(), pick(s, "Halted", "Always")
	// Little can be done to a disk that has never been bound.
	if class == lateClass && !s.oneIn(3) {
		strategy = "Always"
	}
	pattern := pick(s, "{vm}-root", "{vm}-root", "{vm}-root", "common-root")
	merged, listed := mergedDisk(pattern, class), listedDisk(strings.ReplaceAll(pattern, "{vm}", name), class)
	switch pick(s, vmModule, vmModule, fleetModule, resourceModule) {
	case vmModule:
		s.playbook[name] = pick(s, merged, listed)
		return &step{module: vmModule, vm: name, args: with(s.playbook[name], args{"name": name, "run_strategy": strategy})}
	case fleetModule:
		names := free[:min(2, len(free))]
		for _, name := range names {
			s.playbook[name] = merged
		}
		return &step{module: fleetModule, args: args{"vms": names, "vm_defaults": with(merged, args{"run_strategy": strategy})}}
	default:
		s.playbook[name] = listed
		return &step{module: resourceModule, vm: name, args: args{"definition": with(vmManifest(name), args{"spec": args{
			"runStrategy": strategy, "dataVolumeTemplates": listed["data_volume_templates"], "template": args{"spec": listed["spec"]},
		}})}}
	}
}

func with(base, more args) args {
	joined := maps.Clone(base)
	maps.Copy(joined, more)
	return joined
}

// mergedDisk gives the options of a VM whose root disk merges with the stored ones.
func mergedDisk(disk, class string) args {
	return args{"spec": args{"domain": domain()}, "datavolumes": []args{{
		"name": disk, "source": args{"blank": args{}}, "pvc": args{"storage": "1Gi", "storageClassName": class, "accessModes": sharedAccess},
	}}}
}

// listedDisk gives the options of a VM whose lists replace the stored ones.
func listedDisk(disk, class string) args {
	storage := args{"storageClassName": class, "accessModes": sharedAccess, "resources": args{"requests": args{"storage": "1Gi"}}}
	return args{
		"data_volume_templates": []args{{"metadata": args{"name": disk}, "spec": args{"source": args{"blank": args{}}, "storage": storage}}},
		"spec":                  args{"domain": domain(), "volumes": []args{{"name": "root", "dataVolume": args{"name": disk}}}},
	}
}

// domain has no NIC, since the default one would bar a live migration.
func domain() args {
	return args{"memory": args{"guest": "128Mi"}, "devices": args{"autoattachPodInterface": false}}
}

func vmManifest(name string) args {
	return args{"apiVersion": "kubevirt.io/v1", "kind": "VirtualMachine", "metadata": args{"name": name}}
}

// applyAgain is the ordinary playbook. It has to keep the disks that other tasks have attached, restored or moved.
func (s *sequence) applyAgain() *step {
	name := s.someVM()
	options := s.playbook[name]
	if options == nil {
		return nil
	}
	again := &step{module: vmModule, args: with(options, args{"name": name, "keep_power": true}), vm: name}
	for volume := range disksOf(s.now.get(harness.VM, name)) {
		if options["data_volume_templates"] != nil && strings.HasPrefix(volume, declaredPrefix) {
			again.takes = append(again.takes, volume)
		}
	}
	return again
}

func (s *sequence) power() *step {
	name := s.someVM()
	if name == "" {
		return nil
	}
	wanted := "started"
	if s.now.get(harness.VMI, name) != nil {
		wanted = pick(s, "stopped", "stopped", "restarted")
	}
	return &step{module: vmModule, args: args{"name": name, "state": wanted}, vm: name}
}

func (s *sequence) deleteVM() *step {
	// With one VM there is little to lose, and then nothing to go on with.
	if len(s.now[harness.VM]) == 0 || len(s.now[harness.VM]) == 1 && !s.oneIn(3) {
		return nil
	}
	names := slices.Compact([]string{s.someVM(), pick(s, s.now.names(harness.VM)...)}[:pick(s, 1, 1, 2)])
	policy := pick(s, "Background", "Background", "Foreground", "Orphan")
	if policy == "Orphan" && len(s.now[harness.VMI]) > 0 {
		return nil // Its guest would run on.
	}
	options := args{"propagationPolicy": policy}
	switch pick(s, vmModule, fleetModule, resourceModule) {
	case vmModule:
		return &step{module: vmModule, args: args{"name": names[0], "state": "absent", "delete_options": options}}
	case fleetModule:
		return &step{module: fleetModule, args: args{"vms": names, "state": "absent", "vm_defaults": args{"delete_options": options}}}
	default:
		var manifests []args
		for _, name := range names {
			manifests = append(manifests, vmManifest(name))
		}
		return &step{module: resourceModule, args: args{"definition": manifests, "state": "absent", "delete_options": options}}
	}
}
