package object

// The kinds that modules use by name. They need no discovery.
var (
	PVCs           = Resource{APIVersion: "v1", Kind: "PersistentVolumeClaim", Plural: "persistentvolumeclaims"}
	ConfigMaps     = Resource{APIVersion: "v1", Kind: "ConfigMap", Plural: "configmaps"}
	Events         = Resource{APIVersion: "v1", Kind: "Event", Plural: "events"}
	Namespaces     = Resource{APIVersion: "v1", Kind: "Namespace", Plural: "namespaces", ClusterScoped: true}
	Nodes          = Resource{APIVersion: "v1", Kind: "Node", Plural: "nodes", ClusterScoped: true}
	Pods           = Resource{APIVersion: "v1", Kind: "Pod", Plural: "pods"}
	Secrets        = Resource{APIVersion: "v1", Kind: "Secret", Plural: "secrets"}
	Services       = Resource{APIVersion: "v1", Kind: "Service", Plural: "services"}
	StorageClasses = Resource{APIVersion: "storage.k8s.io/v1", Kind: "StorageClass", Plural: "storageclasses", ClusterScoped: true}
)

// Builtin returns the kinds above, and those that manifests most often hold.
func Builtin() []Resource {
	const rbac = "rbac.authorization.k8s.io/v1"
	return []Resource{
		PVCs, ConfigMaps, Events, Namespaces, Nodes, Pods, Secrets, Services, StorageClasses,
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
	}
}

// DefinedKinds returns the kind of a CustomResourceDefinition, once for each version that it serves.
func DefinedKinds(definition Object) (kinds []Resource) {
	spec := definition.Map("spec")
	for _, version := range spec.Items("versions") {
		if version.Bool("served") {
			kinds = append(kinds, Resource{
				APIVersion: spec.String("group") + "/" + version.String("name"),
				Kind:       spec.String("names", "kind"), Plural: spec.String("names", "plural"), ClusterScoped: spec.String("scope") == "Cluster",
			})
		}
	}
	return kinds
}
