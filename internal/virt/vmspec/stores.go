package vmspec

import (
	"fmt"

	"virtgo.kubevirt/internal/kube/object"
)

// Preferred is a VM with the preference that it names, which is nil if there is none or it is not known.
type Preferred struct{ VM, Preference object.Object }

func (p Preferred) persistentTPM() bool {
	tpm := p.VM.Map(inVMISpec("domain.devices.tpm")...)
	if tpm == nil {
		tpm = p.Preference.Map("spec", "devices", "preferredTPM")
	}
	return tpm.Bool("persistent") && tpm["enabled"] != false
}

func (p Preferred) persistentEFI() bool {
	if bootloader := p.VM.Map(inVMISpec("domain.firmware.bootloader")...); bootloader["efi"] != nil || bootloader["bios"] != nil {
		return bootloader.Bool("efi", "persistent")
	}
	return p.Preference.Bool("spec", "firmware", "preferredEfi", "persistent")
}

// HasStores reports whether the VM has a persistent TPM or EFI store.
func (p Preferred) HasStores() bool { return p.persistentTPM() || p.persistentEFI() }

// LostStores returns a warning for the persistent TPM, and one for the persistent EFI store, if an edit takes it away.
func LostStores(before, after Preferred) []string {
	var warnings []string
	lost := func(store, holds string) {
		warnings = append(warnings, fmt.Sprintf("%s no longer has its persistent %s, which %s; from its next start the guest is without that, "+
			"so undo this change first if it was not meant", after.VM.Title(), store, holds))
	}
	if before.persistentTPM() && !after.persistentTPM() {
		lost("TPM", "can hold a disk's encryption key")
	}
	if before.persistentEFI() && !after.persistentEFI() {
		lost("EFI store", "holds the boot entries and Secure Boot keys")
	}
	return warnings
}

// MayLoseStores reports whether an edit touches what LostStores looks at, so that the preferences are worth reading.
func MayLoseStores(before, after object.Object) bool {
	for _, path := range [][]string{
		inVMISpec("domain.devices.tpm"), inVMISpec("domain.firmware.bootloader"), {"spec", "preference", "name"}, {"spec", "preference", "kind"},
	} {
		if before != nil && after != nil && !object.Equal(before.Get(path...), after.Get(path...)) {
			return true
		}
	}
	return false
}

// PreferenceOf returns the preference that a VM names, if it names one.
func PreferenceOf(vm object.Object) (object.Ref, bool) {
	const apiVersion = "instancetype.kubevirt.io/v1beta1"
	matcher := vm.Map("spec", "preference")
	kind := object.Resource{APIVersion: apiVersion, Kind: "VirtualMachinePreference", Plural: "virtualmachinepreferences"}
	if isClusterWide(matcher) {
		kind = object.Resource{APIVersion: apiVersion, Kind: "VirtualMachineClusterPreference", Plural: "virtualmachineclusterpreferences", ClusterScoped: true}
	}
	return kind.Named(vm.Namespace(), matcher.String("name")), matcher.String("name") != ""
}
