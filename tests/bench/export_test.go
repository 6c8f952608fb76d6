package bench

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/harness"
)

// BenchmarkExport downloads a disk that is full of data, so that no hole spares a write. The task's time includes making
// and removing its export, and syncing the file. curl is given an export that is ready. EXPORT_MIB sets another size.
func BenchmarkExport(b *testing.B) {
	const knob, kind = "sandbox.virtgo.kubevirt/export-", "export.kubevirt.io/v1beta1/VirtualMachineExport"
	mebibytes, err := strconv.Atoi(cmp.Or(os.Getenv("EXPORT_MIB"), "4096"))
	require.NoError(b, err)
	h := harness.New(b)
	dest := filepath.Join(h.Dir, "disk.img")
	ingress := func(value string) {
		h.Patch(harness.Namespace, h.Namespace, fmt.Sprintf("metadata: {annotations: {%singress: %q}}", knob, value))
	}
	h.Create(fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: disk, annotations: {%sfill: "%d"}},
		spec: {accessModes: [ReadWriteMany], volumeMode: Block, resources: {requests: {storage: %dMi}}}}`, knob, mebibytes<<20, mebibytes))
	ingress("true")
	h.Create("{apiVersion: export.kubevirt.io/v1beta1, kind: VirtualMachineExport, metadata: {name: curl}, spec: {source: {kind: PersistentVolumeClaim, name: disk}}}")
	export := h.WaitUntil(kind, "curl", func(export harness.Object) bool { return export.Has("status.links.external") })
	token, err := base64.StdEncoding.DecodeString(h.Get(harness.Secret, export.Text("status.tokenSecretRef")).Text("data.token"))
	require.NoError(b, err)
	curl := []string{
		"curl", "--silent", "--show-error", "--fail", "--noproxy", "*", "--cacert", h.CAFile(), "--output", dest,
		"--header", "x-kubevirt-export-token: " + string(token), export.Text("status.links.external.volumes[0].formats[format=raw].url"),
	}

	ways := []string{"curl", "curl, then sync", "external", "port_forward"}
	seconds, peaks := map[string]samples{}, map[string]samples{}
	for range repeated(3) {
		for _, way := range ways {
			ingress(strconv.FormatBool(way != "port_forward"))
			used := measure(b, h, func(options ...harness.Option) {
				switch way {
				case "curl":
					h.Command(curl, options...).OK()
				case "curl, then sync":
					h.Command(append([]string{"sh", "-c", `"$@" && sync "$0"`, dest}, curl...), options...).OK()
				default:
					h.Run("kubevirt_vm_export", harness.Args{"pvc": "disk", "dest": dest}, options...).Changed().Equal("route", way)
				}
			})
			seconds[way], peaks[way] = append(seconds[way], used.Seconds), append(peaks[way], used.Megabytes)
			file, err := os.Stat(dest)
			require.NoError(b, err)
			require.Equal(b, int64(mebibytes)<<20, file.Size())
			require.NoError(b, os.Remove(dest))
		}
	}

	row := table(fmt.Sprintf("Downloading %d MiB", mebibytes), "Way", "Time", "Of curl's time", "Peak memory")
	for i, way := range ways {
		name := way
		if i > 1 {
			name = "kubevirt_vm_export, " + way
		}
		row(name, duration(seconds[way].median()), ratio(seconds[way].median(), seconds["curl"].median()), megabytes(peaks[way].median()))
	}
}
