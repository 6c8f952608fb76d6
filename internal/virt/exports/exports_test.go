package exports

import (
	"strings"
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

func TestInternalLinkToADiskThatTheStatusLacks(t *testing.T) {
	export := objecttest.Parse(t, "{metadata: {name: out, namespace: lab}, status: {serviceName: virt-export-out, links: {internal: {cert: pem}}}}")
	for _, folder := range []string{"/volumes/web.data", "/volumes/out-web.data"} {
		server := objecttest.Parse(t, "spec: {containers: [{env: [{value: "+folder+"/disk.img}, {value: "+folder+"/disk.img.gz}, {value: /volumes/other/disk.img}]}]}")
		url := "https://virt-export-out.lab.svc" + folder + "/disk.img"
		assert.Equal(t, Link{"pem", map[Format]string{Raw: url, Gzip: url + ".gz"}}, InternalLink(export, server, "web.data"))
		assert.Empty(t, InternalLink(export, server, "data").URLs)
	}
}

func TestNameLeavesRoomForTheLongestPVC(t *testing.T) {
	for longest, want := range map[int]struct {
		length int
		fits   bool
	}{4: {19, true}, 43: {19, true}, 44: {18, true}, 49: {13, true}, 54: {8, true}, 55: {19, false}} {
		name, fits := Name(nil, "disk.img", []string{"root", strings.Repeat("x", longest)})
		other, _ := Name(nil, "other.img", []string{"root", strings.Repeat("x", longest)})
		assert.Len(t, name, want.length, longest)
		assert.Equal(t, want.fits, fits, longest)
		assert.NotEqual(t, other, name, longest)
	}
}

func TestOffersImage(t *testing.T) {
	const says, filled = "annotations: {cdi.kubevirt.io/storage.contentType: ", "ownerReferences: [{kind: DataVolume}]"
	for pvc, want := range map[string]bool{
		"spec: {volumeMode: Filesystem}":                   false,
		"spec: {volumeMode: Block}":                        true,
		"metadata: {" + says + "kubevirt}}":                true,
		"metadata: {" + says + "''}}":                      true,
		"metadata: {" + filled + "}":                       true,
		"metadata: {" + says + "archive}, " + filled + "}": false,
	} {
		assert.Equal(t, want, OffersImage(objecttest.Parse(t, pvc)), pvc)
	}
}
