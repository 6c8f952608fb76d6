package bench

import (
	"fmt"
	"net/http"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/harness"
)

func BenchmarkUpload(b *testing.B) {
	const size = 4 << 30
	h := harness.New(b)
	image := h.WriteFile("disk.img", "a raw disk")
	require.NoError(b, os.Truncate(image, size))
	proxy := h.Get("cdi.kubevirt.io/v1beta1/CDIConfig", "config").Text("status.uploadProxyURL")
	authority := h.WriteFile("proxy-ca.crt", h.In("cdi").Get(harness.ConfigMap, "cdi-uploadproxy-signer-bundle").Text("data[ca-bundle.crt]"))

	senders := map[string]func(name string, options ...harness.Option){
		ours: func(name string, options ...harness.Option) {
			h.Run("kubevirt_cdi_upload", harness.Args{"name": name, "path": image, "upload_host_ca_cert": authority}, options...).Changed()
		},
		"curl": func(name string, options ...harness.Option) {
			_, reply := h.Request(http.MethodPost, "/apis/upload.cdi.kubevirt.io/v1beta1/namespaces/$NS/uploadtokenrequests",
				harness.Args{"metadata": harness.Args{"name": name}, "spec": harness.Args{"pvcName": name}})
			h.Command([]string{
				"curl", "--silent", "--show-error", "--fail", "--http1.1", "--noproxy", "*", "--cacert", authority, "--request", "POST",
				"--header", "Authorization: Bearer " + reply.Text("status.token"), "--upload-file", image, proxy + "/v1beta1/upload-async",
			}, options...).OK()
		},
	}
	seconds, peaks := map[string]samples{}, map[string]samples{}
	for round := range repeated(3) {
		for i, sender := range []string{ours, "curl"} {
			name := fmt.Sprintf("disk-%d-%d", round, i)
			h.Run("kubevirt_pvc", harness.Args{"name": name, "size": "5Gi", "cdi_source": harness.Args{"upload": true}, "wait": true}).Changed()
			used := measure(b, h, func(options ...harness.Option) { senders[sender](name, options...) })
			seconds[sender], peaks[sender] = append(seconds[sender], used.Seconds), append(peaks[sender], used.Megabytes)
			h.WaitFor(harness.PVC, name, "metadata.annotations[sandbox.virtgo.kubevirt/received-bytes]", strconv.FormatInt(size, 10))
		}
	}

	us, curl := seconds[ours].median(), seconds["curl"].median()
	table("Uploading 4 GiB", "kubevirt_cdi_upload", "curl", "Share of curl's speed", "Peak memory")(
		duration(us), duration(curl), fmt.Sprintf("%.0f%%", 100*curl/us), megabytes(peaks[ours].median()))
}
