package exports

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
)

func TestHolder(t *testing.T) {
	for metadata, want := range map[string]string{
		"name: backup":                                                       "the pod backup",
		"name: old, deletionTimestamp: x":                                    "",
		"labels: {app: containerized-data-importer}":                         "",
		"ownerReferences: [{kind: VirtualMachineExport}]":                    "",
		"ownerReferences: [{kind: VirtualMachineInstance, name: db}]":        "the running VM db",
		"ownerReferences: [{kind: VirtualMachineInstance, name: web}]":       "",
		"ownerReferences: [{kind: Pod, name: virt-launcher-web-x}]":          "",
		"name: hp, ownerReferences: [{kind: Pod, name: virt-launcher-db-x}]": "the pod hp",
	} {
		pods := []object.Object{objecttest.Parse(t, "{metadata: {"+metadata+"}, spec: {volumes: [{persistentVolumeClaim: {claimName: disk}}]}}")}
		assert.Equal(t, want, Holder("disk", pods, "web"), metadata)
		assert.Empty(t, Holder("other", pods, "web"))
	}
}

func TestLinkToASnapshotsDisk(t *testing.T) {
	for _, name := range []string{"disk", "out-disk"} {
		export := objecttest.Parse(t, "{metadata: {name: out}, status: {links: {internal: {cert: pem, volumes: ["+
			"{name: "+name+", formats: [{format: raw, url: right}]}, {name: other-disk, formats: [{format: raw, url: wrong}]}]}}}}")
		assert.Equal(t, Link{"pem", map[Format]string{Raw: "right"}}, LinkTo(export, "internal", "disk"))
		assert.Empty(t, LinkTo(export, "external", "disk").URLs)
	}
}
