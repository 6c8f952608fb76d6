package virt

import "strings"

const (
	// LastRestore is the annotation on a VM that names the last restore to write it, followed by a hyphen and its UID.
	LastRestore = "restore.kubevirt.io/lastRestoreUID"
	// RestoreName is the annotation on a PVC that names the restore which made it.
	RestoreName = "restore.kubevirt.io/name"
	// RestoreSource is the label on such a PVC that names the VM whose snapshot it was made from.
	RestoreSource = "restore.kubevirt.io/source-vm-name"
	// ContentType is the annotation on a PVC that says whether it holds a disk image, "kubevirt", or files.
	ContentType = "cdi.kubevirt.io/storage.contentType"
	// PodPhase is the annotation on a PVC in which CDI repeats the phase of the pod that fills it.
	PodPhase = "cdi.kubevirt.io/storage.pod.phase"
	// CloneTarget is the annotation on CDI's pod that reads a disk for a clone. It has the namespace and name of the PVC to fill.
	CloneTarget = "cdi.kubevirt.io/storage.ownerRef"
	// StateLabel is on the PVC that holds a VM's persistent TPM and EFI state, and has the VM's name.
	// The name of that PVC's volume starts with it too.
	StateLabel = "persistent-state-for"
)

// ManagedKey reports whether the key of a label or an annotation is KubeVirt's, CDI's or ours. They record
// state, such as which restore has been done, so only a task that names one may remove it.
func ManagedKey(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	return domain == "virtgo.kubevirt" || domain == "kubevirt.io" || strings.HasSuffix(domain, ".kubevirt.io")
}
