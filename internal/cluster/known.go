package cluster

// The kinds that modules use by name. They need no discovery.
var (
	VirtualMachines         = Resource{APIVersion: "kubevirt.io/v1", Kind: "VirtualMachine", Plural: "virtualmachines"}
	VirtualMachineInstances = Resource{APIVersion: "kubevirt.io/v1", Kind: "VirtualMachineInstance", Plural: "virtualmachineinstances"}
	Migrations              = Resource{APIVersion: "kubevirt.io/v1", Kind: "VirtualMachineInstanceMigration", Plural: "virtualmachineinstancemigrations"}
	Snapshots               = Resource{APIVersion: "snapshot.kubevirt.io/v1beta1", Kind: "VirtualMachineSnapshot", Plural: "virtualmachinesnapshots"}
	Restores                = Resource{APIVersion: "snapshot.kubevirt.io/v1beta1", Kind: "VirtualMachineRestore", Plural: "virtualmachinerestores"}
	Clones                  = Resource{APIVersion: "clone.kubevirt.io/v1beta1", Kind: "VirtualMachineClone", Plural: "virtualmachineclones"}

	DataVolumes = Resource{APIVersion: "cdi.kubevirt.io/v1beta1", Kind: "DataVolume", Plural: "datavolumes"}
	CDIConfigs  = Resource{APIVersion: "cdi.kubevirt.io/v1beta1", Kind: "CDIConfig", Plural: "cdiconfigs", ClusterScoped: true}

	Claims         = Resource{APIVersion: "v1", Kind: "PersistentVolumeClaim", Plural: "persistentvolumeclaims"}
	ConfigMaps     = Resource{APIVersion: "v1", Kind: "ConfigMap", Plural: "configmaps"}
	Events         = Resource{APIVersion: "v1", Kind: "Event", Plural: "events"}
	Namespaces     = Resource{APIVersion: "v1", Kind: "Namespace", Plural: "namespaces", ClusterScoped: true}
	Nodes          = Resource{APIVersion: "v1", Kind: "Node", Plural: "nodes", ClusterScoped: true}
	Pods           = Resource{APIVersion: "v1", Kind: "Pod", Plural: "pods"}
	Secrets        = Resource{APIVersion: "v1", Kind: "Secret", Plural: "secrets"}
	Services       = Resource{APIVersion: "v1", Kind: "Service", Plural: "services"}
	StorageClasses = Resource{APIVersion: "storage.k8s.io/v1", Kind: "StorageClass", Plural: "storageclasses", ClusterScoped: true}
)

func knownResource(apiVersion, kind string) (Resource, bool) {
	for _, resource := range []Resource{
		VirtualMachines, VirtualMachineInstances, Migrations, Snapshots, Restores, Clones, DataVolumes, CDIConfigs,
		Claims, ConfigMaps, Events, Namespaces, Nodes, Pods, Secrets, Services, StorageClasses,
	} {
		if resource.APIVersion == apiVersion && resource.Kind == kind {
			return resource, true
		}
	}
	return Resource{}, false
}
