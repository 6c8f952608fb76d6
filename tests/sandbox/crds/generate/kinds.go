package main

import (
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"
)

// kind says how a resource is served, which KubeVirt's operator knows and its Go types do not.
type kind struct {
	group, plural, shortNames string
	// versions has the storage version first. Empty keeps that of the Go types.
	versions               string
	status, scale, cluster bool
	columns                [][2]string
}

const (
	core         = "kubevirt.io"
	instancetype = "instancetype.kubevirt.io"
	snapshot     = "snapshot.kubevirt.io"
	cdi          = "cdi.kubevirt.io"

	coreVersions = "v1 v1alpha3"
	betaVersions = "v1beta1 v1alpha1"
	readyPath    = ".status.conditions[?(@.type=='Ready')].status"
)

var kinds = []kind{
	{
		group: core, plural: "virtualmachines", shortNames: "vm vms", versions: coreVersions, status: true,
		columns: [][2]string{{"Status", ".status.printableStatus"}, {"Ready", readyPath}},
	},
	{
		group: core, plural: "virtualmachineinstances", shortNames: "vmi vmis", versions: coreVersions,
		columns: [][2]string{{"Phase", ".status.phase"}, {"IP", ".status.interfaces[0].ipAddress"}, {"NodeName", ".status.nodeName"}, {"Ready", readyPath}},
	},
	{group: core, plural: "virtualmachineinstancemigrations", shortNames: "vmim vmims", versions: coreVersions, status: true},
	{group: core, plural: "virtualmachineinstancereplicasets", shortNames: "vmirs vmirss", versions: coreVersions, status: true, scale: true},
	{group: core, plural: "virtualmachineinstancepresets", shortNames: "vmipreset vmipresets", versions: "v1alpha3 v1"},
	{group: core, plural: "kubevirts", shortNames: "kv kvs", versions: coreVersions, status: true, columns: [][2]string{{"Phase", ".status.phase"}}},
	{group: instancetype, plural: "virtualmachineinstancetypes", shortNames: "vminstancetype vminstancetypes vmf vmfs"},
	{group: instancetype, plural: "virtualmachineclusterinstancetypes", shortNames: "vmclusterinstancetype vmclusterinstancetypes vmcf vmcfs", cluster: true},
	{group: instancetype, plural: "virtualmachinepreferences", shortNames: "vmpref vmprefs vmp vmps"},
	{group: instancetype, plural: "virtualmachineclusterpreferences", shortNames: "vmcp vmcps", cluster: true},
	{group: snapshot, plural: "virtualmachinesnapshots", shortNames: "vmsnapshot vmsnapshots", versions: betaVersions, status: true},
	{group: snapshot, plural: "virtualmachinesnapshotcontents", shortNames: "vmsnapshotcontent vmsnapshotcontents", versions: betaVersions, status: true},
	{group: snapshot, plural: "virtualmachinerestores", shortNames: "vmrestore vmrestores", versions: betaVersions, status: true},
	{group: "clone.kubevirt.io", plural: "virtualmachineclones", shortNames: "vmclone vmclones", versions: betaVersions, status: true},
	{group: "export.kubevirt.io", plural: "virtualmachineexports", shortNames: "vmexport vmexports", versions: "v1beta1 v1", status: true},
	{group: "pool.kubevirt.io", plural: "virtualmachinepools", shortNames: "vmpool vmpools", versions: betaVersions, status: true, scale: true},
	{group: cdi, plural: "datavolumes", shortNames: "dv dvs", status: true},
	{group: cdi, plural: "datasources", shortNames: "das"},
	{group: cdi, plural: "cdiconfigs", cluster: true},
	{group: cdi, plural: "storageprofiles", cluster: true, status: true},
	{group: cdi, plural: "volumeimportsources"},
	{group: cdi, plural: "volumeuploadsources"},
	{group: cdi, plural: "volumeclonesources"},
}

// serve gives the schema to the first version alone; loading copies it to the others.
func (k kind) serve(spec *apiextensionsv1.CustomResourceDefinitionSpec) {
	spec.Names.ShortNames = strings.Fields(k.shortNames)
	if k.cluster {
		spec.Scope = apiextensionsv1.ClusterScoped
	}
	template := spec.Versions[0]
	if k.status {
		template.Subresources = &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}}
	}
	if k.scale {
		template.Subresources.Scale = &apiextensionsv1.CustomResourceSubresourceScale{
			SpecReplicasPath: ".spec.replicas", StatusReplicasPath: ".status.replicas", LabelSelectorPath: ptr.To(".status.labelSelector"),
		}
	}
	for _, column := range k.columns {
		template.AdditionalPrinterColumns = append(template.AdditionalPrinterColumns,
			apiextensionsv1.CustomResourceColumnDefinition{Name: column[0], Type: "string", JSONPath: column[1]})
	}
	names := strings.Fields(k.versions)
	if len(names) == 0 {
		names = []string{template.Name}
	}
	spec.Versions = nil
	for _, name := range names {
		version := template
		version.Name = name
		if warning := k.deprecation(name); warning != "" {
			version.Deprecated, version.DeprecationWarning = true, &warning
		}
		spec.Versions = append(spec.Versions, version)
		template.Storage, template.Schema = false, nil
	}
}

func (k kind) deprecation(version string) string {
	switch {
	case k.plural == "virtualmachineinstancepresets":
		return "kubevirt.io/" + version + " VirtualMachineInstancePresets is now deprecated and will be removed in v2."
	case k.plural == "virtualmachineexports" && version == "v1beta1":
		return "export.kubevirt.io/v1beta1 VirtualMachineExport is now deprecated and will be removed in a future version."
	case version == "v1alpha3":
		return "kubevirt.io/v1alpha3 is now deprecated and will be removed in a future release."
	}
	return ""
}
