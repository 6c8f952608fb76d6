// Package virt names KubeVirt's and CDI's kinds, and what the packages under kube/ have to be told of them.
// Like the packages below it, it sends no request.
package virt

import (
	"virtgo.kubevirt/internal/kube/manifest"
	"virtgo.kubevirt/internal/kube/object"
)

// The kinds that modules use by name.
var (
	VMs              = object.Resource{APIVersion: "kubevirt.io/v1", Kind: "VirtualMachine", Plural: "virtualmachines"}
	VMIs             = object.Resource{APIVersion: "kubevirt.io/v1", Kind: "VirtualMachineInstance", Plural: "virtualmachineinstances"}
	Migrations       = object.Resource{APIVersion: "kubevirt.io/v1", Kind: "VirtualMachineInstanceMigration", Plural: "virtualmachineinstancemigrations"}
	Snapshots        = object.Resource{APIVersion: "snapshot.kubevirt.io/v1beta1", Kind: "VirtualMachineSnapshot", Plural: "virtualmachinesnapshots"}
	SnapshotContents = object.Resource{APIVersion: "snapshot.kubevirt.io/v1beta1", Kind: "VirtualMachineSnapshotContent", Plural: "virtualmachinesnapshotcontents"}
	Restores         = object.Resource{APIVersion: "snapshot.kubevirt.io/v1beta1", Kind: "VirtualMachineRestore", Plural: "virtualmachinerestores"}
	Clones           = object.Resource{APIVersion: "clone.kubevirt.io/v1beta1", Kind: "VirtualMachineClone", Plural: "virtualmachineclones"}

	Instancetypes        = object.Resource{APIVersion: "instancetype.kubevirt.io/v1beta1", Kind: "VirtualMachineInstancetype", Plural: "virtualmachineinstancetypes"}
	ClusterInstancetypes = object.Resource{
		APIVersion: "instancetype.kubevirt.io/v1beta1", Kind: "VirtualMachineClusterInstancetype", Plural: "virtualmachineclusterinstancetypes", ClusterScoped: true,
	}
	// Revisions hold the copies of instancetypes that KubeVirt pins for each VM.
	Revisions = object.Resource{APIVersion: "apps/v1", Kind: "ControllerRevision", Plural: "controllerrevisions"}
	KubeVirts = object.Resource{APIVersion: "kubevirt.io/v1", Kind: "KubeVirt", Plural: "kubevirts"}

	DataVolumes     = object.Resource{APIVersion: "cdi.kubevirt.io/v1beta1", Kind: "DataVolume", Plural: "datavolumes"}
	DataSources     = object.Resource{APIVersion: "cdi.kubevirt.io/v1beta1", Kind: "DataSource", Plural: "datasources"}
	StorageProfiles = object.Resource{APIVersion: "cdi.kubevirt.io/v1beta1", Kind: "StorageProfile", Plural: "storageprofiles", ClusterScoped: true}
	CDIConfigs      = object.Resource{APIVersion: "cdi.kubevirt.io/v1beta1", Kind: "CDIConfig", Plural: "cdiconfigs", ClusterScoped: true}
)

// Kinds returns those above, and the others that manifests most often hold. They need no discovery.
func Kinds() []object.Resource {
	pools := object.Resource{APIVersion: "pool.kubevirt.io/v1beta1", Kind: "VirtualMachinePool", Plural: "virtualmachinepools"}
	return []object.Resource{
		VMs, VMIs, Migrations, Snapshots, SnapshotContents, Restores, Clones, DataVolumes, CDIConfigs, pools,
		VMs.At("kubevirt.io/v1alpha3"), VMIs.At("kubevirt.io/v1alpha3"), pools.At("pool.kubevirt.io/v1alpha1"),
		KubeVirts,
		{APIVersion: "kubevirt.io/v1", Kind: "VirtualMachineInstanceReplicaSet", Plural: "virtualmachineinstancereplicasets"},
	}
}

// Reference returns the form in which snapshots, restores and clones name their source or target.
func Reference(ref object.Ref) object.Object {
	return object.Object{"apiGroup": ref.Group(), "kind": ref.Kind, "name": ref.Name}
}

// StripServerFields is [manifest.StripServerFields] with KubeVirt's own bookkeeping.
func StripServerFields(o object.Object) {
	manifest.StripServerFields(o, "kubevirt.io/latest-observed-api-version", "kubevirt.io/storage-observed-api-version")
}
