package main

import (
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"
)

// newerFields are what KubeVirt v1.9.0 and CDI v1.66.0 add to the Go types' specs, as name:type.
// They go into each object whose path ends in parent and that has the sibling field.
var newerFields = []struct{ parent, sibling, fields string }{
	{"spec", "volumes", "serviceAccountName:string utilityVolumes:array"},
	{"domain", "devices", "rebootPolicy:string"},
	{"domain.memory", "guest", "reservedOverhead:object"},
	{"launchSecurity", "sev", "snp:object tdx:object"},
	{"tlbflush", "enabled", "direct:object extended:object"},
	{"disks", "name", "changedBlockTracking:boolean"},
	{"custom", "logical", "discardGranularity:integer"},
	{"devices.interfaces", "name", "passtBinding:object portRanges:array"},
	{"networks", "name", "resourceClaim:object"},
	{"volumes", "containerDisk", "containerPath:object"},
	{"source.registry", "url", "platform:object"},
	{"source.imageio", "url", "insecureSkipVerify:boolean"},
	{"source.vddk", "url", "extraArgs:string"},
	{"datavolumes.spec", "source", "serviceAccountName:string"},
	{"datavolumes.spec.source.http", "url", "checksum:string insecureSkipVerify:boolean"},
	{"volumeimportsources.spec.source.http", "url", "checksum:string insecureSkipVerify:boolean"},
	{"datasources.spec.source", "pvc", "dataSource:object"},
	{"developerConfiguration", "featureGates", "disabledFeatureGates:array"},
	{"instancetypes.spec", "cpu", "ioThreads:object"},
	{"preferences.spec", "cpu", "preferredArchitecture:string preferredLaunchSecurity:object"},
	{"preferences.spec.devices", "preferredDiskBus", "preferredVideoType:string"},
	{"preferences.spec.requirements", "cpu", "architecture:string"},
	{"migrations.spec", "vmiName", "priority:string"},
	{"restores.spec", "target", "volumeOwnershipPolicy:string"},
	{"clones.spec", "source", "volumeNamePolicy:string"},
	{"snapshots.status", "indications", "sourceIndications:array"},
	{"pools.spec", "replicas", "autohealing:object updateStrategy:object scaleInStrategy:object"},
}

func addNewerFields(path string, schema *apiextensionsv1.JSONSchemaProps) {
	if schema.Items != nil {
		addNewerFields(path, schema.Items.Schema)
	}
	for name, property := range schema.Properties {
		addNewerFields(path+"."+name, &property)
	}
	for _, newer := range newerFields {
		if _, hasSibling := schema.Properties[newer.sibling]; !hasSibling || !strings.HasSuffix(path, newer.parent) {
			continue
		}
		for field := range strings.FieldsSeq(newer.fields) {
			name, jsonType, _ := strings.Cut(field, ":")
			schema.Properties[name] = anyOfType(jsonType)
		}
	}
}

func anyOfType(jsonType string) apiextensionsv1.JSONSchemaProps {
	schema := apiextensionsv1.JSONSchemaProps{Type: jsonType}
	switch jsonType {
	case "object":
		schema.XPreserveUnknownFields = ptr.To(true)
	case "array":
		schema.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &apiextensionsv1.JSONSchemaProps{XPreserveUnknownFields: ptr.To(true)}}
	}
	return schema
}
