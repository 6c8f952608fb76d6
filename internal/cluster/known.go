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

// knownResource finds the kinds above, and those that manifests most often hold.
func knownResource(apiVersion, kind string) (Resource, bool) {
	const rbac = "rbac.authorization.k8s.io/v1"
	for _, resource := range []Resource{
		VirtualMachines, VirtualMachineInstances, Migrations, Snapshots, Restores, Clones, DataVolumes, CDIConfigs,
		Claims, ConfigMaps, Events, Namespaces, Nodes, Pods, Secrets, Services, StorageClasses,
		VirtualMachines.At("kubevirt.io/v1alpha3"),
		VirtualMachineInstances.At("kubevirt.io/v1alpha3"),
		{"kubevirt.io/v1", "KubeVirt", "kubevirts", false},
		{"kubevirt.io/v1", "VirtualMachineInstanceReplicaSet", "virtualmachineinstancereplicasets", false},
		{"pool.kubevirt.io/v1alpha1", "VirtualMachinePool", "virtualmachinepools", false},
		{"pool.kubevirt.io/v1beta1", "VirtualMachinePool", "virtualmachinepools", false},
		{"v1", "ServiceAccount", "serviceaccounts", false},
		{"apps/v1", "DaemonSet", "daemonsets", false},
		{"apps/v1", "Deployment", "deployments", false},
		{"apps/v1", "StatefulSet", "statefulsets", false},
		{"batch/v1", "CronJob", "cronjobs", false},
		{"batch/v1", "Job", "jobs", false},
		{rbac, "Role", "roles", false},
		{rbac, "RoleBinding", "rolebindings", false},
		{rbac, "ClusterRole", "clusterroles", true},
		{rbac, "ClusterRoleBinding", "clusterrolebindings", true},
		{"apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", true},
	} {
		if resource.APIVersion == apiVersion && resource.Kind == kind {
			return resource, true
		}
	}
	return Resource{}, false
}
