package e2e

import (
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/harness"
)

const (
	uploadModule = "kubevirt_cdi_upload"
	uploadKnob   = "sandbox.virtgo.kubevirt/"
)

func uploadContent() string { return strings.Repeat("\x00disk\xff", 100_000) }

func uploadCA(h *harness.Harness) string {
	return h.In("cdi").Get(harness.ConfigMap, "cdi-uploadproxy-signer-bundle").Text("data[ca-bundle.crt]")
}

func uploadHost(h *harness.Harness) string {
	return h.Get("cdi.kubevirt.io/v1beta1/CDIConfig", "config").Text("status.uploadProxyURL")
}

// uploadArgs sends disk.img into a new volume named disk, with these changes. It writes the files only once,
// since another run may be reading them.
func uploadArgs(h *harness.Harness, changes string) harness.Args {
	if _, err := os.Stat(h.Dir + "/proxy.crt"); err != nil {
		h.WriteFile("disk.img", uploadContent())
		h.WriteFile("proxy.crt", "\uFEFF"+strings.ReplaceAll(uploadCA(h), "\n", "\r\n")) // as Windows saves it
	}
	args := harness.Args{"name": "disk", "size": "100Mi", "wait_timeout": 60, "path": "~/disk.img", "upload_host_ca_cert": "~/proxy.crt"}
	maps.Copy(args, h.Parse("{"+changes+"}"))
	return args
}

func runUpload(h *harness.Harness, changes string, options ...harness.Option) *harness.Result {
	return h.Run(uploadModule, uploadArgs(h, changes), options...)
}

func uploadFaults(faults string) string {
	return `annotations: {` + uploadKnob + `upload-faults: "` + faults + `"}`
}

// uploadRecord returns what the proxy noted on the PVC.
func uploadRecord(h *harness.Harness, key string) string {
	return h.Get(harness.PVC, "disk").Text("metadata.annotations[" + uploadKnob + key + "]")
}

func requireUploaded(t *testing.T, h *harness.Harness) {
	t.Helper()
	want := fmt.Sprintf("%08x", crc32.Checksum([]byte(uploadContent()), crc32.MakeTable(crc32.Castagnoli)))
	require.Equal(t, want, uploadRecord(h, "received-crc32c"))
}

func TestUploadCreatesAndFills(t *testing.T) {
	t.Parallel()
	for _, class := range []string{"standard", "direct", "late", "late-populator"} {
		t.Run(class, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			args := fmt.Sprintf(`_ansible_verbosity: 4, storage_class_name: %s, checksum: "sha256:%x"`, class, sha256.Sum256([]byte(uploadContent())))
			runs := h.FourRuns(uploadModule, uploadArgs(h, args))
			runs.Real.NoWarnings().Equal("method", "create").Equal("populated", true).Equal("bytes_sent", len(uploadContent())).Equal("attempts", 1)
			runs.Again.NoWarnings().Equal("populated", true).Equal("bytes_sent", 0)
			requireUploaded(t, h)
			runUpload(h, `path: ~/deleted-since.img`).Unchanged()
		})
	}
}

func TestUploadAsTheOldModuleWasCalled(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	runPVC(h, `cdi_source: {upload: yes}`).Changed().Equal("data_volume.status.phase", "UploadReady").Equal("populated", false)
	h.FourRuns(uploadModule, harness.Args{
		"namespace": nil, "pvc_name": "disk", "pvc_namespace": h.Namespace, "path": h.WriteFile("disk.img", uploadContent()),
		"upload_host": strings.TrimPrefix(uploadHost(h), "https://"), "upload_host_verify_ssl": "no", "merge_type": "merge",
	})
	requireUploaded(t, h)
	runPVC(h, `cdi_source: {upload: yes}`).Unchanged().Equal("populated", true)
}

func TestUploadIntoAnAnnotatedClaimThatWaitsForAConsumer(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	runPVC(h, `storage_class_name: late, annotations: {cdi.kubevirt.io/storage.upload.target: ""}`).Equal("bound", false)
	args := uploadArgs(h, `size: null`)
	args["upload_host_ca_cert"] = uploadCA(h)
	h.FourRuns(uploadModule, args).Real.Equal("populated", true).Equal("data_volume", harness.Args{})
	requireUploaded(t, h)
}

func TestUploadRetriesWithFreshTokens(t *testing.T) {
	t.Parallel()
	for faults, attempts := range map[string]int{"401,502": 3, "503,500": 3, "cut": 2} {
		t.Run(faults, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			runUpload(h, `storage_class_name: direct, `+uploadFaults(faults)).Changed().Equal("attempts", attempts).Equal("populated", true)
			assert.Equal(t, fmt.Sprint(attempts), uploadRecord(h, "upload-tokens"))
			requireUploaded(t, h)
		})
	}
}

func TestUploadFailsAndCanBeRunAgain(t *testing.T) {
	t.Parallel()
	for faults, test := range map[string]struct {
		want     string
		attempts int
		status   any
	}{
		"400":             {"400 Bad Request", 1, 400},
		"500,500":         {"Saving stream failed", 2, 500},
		"cut,cut,cut,cut": {"broke off", 4, nil},
		"crash":           {"the data was lost", 1, nil},
	} {
		t.Run(faults, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			runUpload(h, `storage_class_name: direct, `+uploadFaults(faults)).Failed(test.want).
				Equal("changed", true).Equal("populated", false).Equal("attempts", test.attempts).Equal("req_status_code", test.status)
			runUpload(h, uploadFaults("")).Changed().Equal("populated", true)
			requireUploaded(t, h)
		})
	}
}

func TestUploadInterruptedCanBeRunAgain(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	task := h.Start(uploadModule, uploadArgs(h, `storage_class_name: direct, `+uploadFaults(strings.Repeat("503,", 100))))
	h.WaitUntil(harness.PVC, "disk", func(claim harness.Object) bool {
		return claim.Has("metadata.annotations[" + uploadKnob + "upload-attempts]")
	})
	task.Signal(syscall.SIGTERM)
	task.Result().Failed("interrupted").Equal("changed", true).Equal("populated", false)
	runUpload(h, uploadFaults("")).Changed()
	requireUploaded(t, h)
}

func TestUploadTwiceAtOnceSendsOnce(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	args := uploadArgs(h, `storage_class_name: direct, annotations: {`+uploadKnob+`behavior: slow, `+uploadKnob+`duration: 1s, `+uploadKnob+`proxy-patience: 1s}`)
	first, second := h.Start(uploadModule, args), h.Start(uploadModule, args)
	sent := first.Result().OK().Equal("populated", true).Int("bytes_sent") + second.Result().OK().Equal("populated", true).Int("bytes_sent")
	assert.Equal(t, len(uploadContent()), sent)
}

func TestUploadRefusesBeforeCreating(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.WriteFile("empty.img", "")
	h.WriteFile("page.img", "<!DOCTYPE html>"+strings.Repeat("<p>Not found</p>", 300))
	for args, want := range map[string]string{
		`path: ~/empty.img`:                                "it is empty",
		`path: ~/page.img`:                                 "an HTML page",
		`path: ~/absent.img`:                               "no such file",
		`checksum: "sha256:abc"`:                           "64 hexadecimal digits",
		`size: null`:                                       "needs a size",
		`size: 10GB`:                                       "write 10Gi",
		`upload_host_ca_cert: ~/page.img`:                  "no PEM certificate",
		`upload_host_ca_cert: ~/disk.img`:                  "save it as UTF-8",
		`upload_host: "me:MARK@127.0.0.1:1"`:               "must not hold a user",
		`checksum: "md5:00000000000000000000000000000000"`: "so nothing was sent",
	} {
		runUpload(h, args+`, _ansible_verbosity: 4`).Failed(want).Equal("changed", false).Hides("MARK")
	}
	assert.Nil(t, h.Find(harness.DataVolume, "disk"))
}

func TestUploadNeverWritesOverOtherData(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	runPVC(h, `name: plain`).Changed()
	runPVC(h, `name: imported, `+pvcImport("disk")).Changed()
	for _, name := range []string{"plain", "imported"} {
		runUpload(h, `name: `+name).Failed("was not made for an upload").Equal("changed", false)
	}
}

func TestUploadChecksTheProxysCertificate(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	for _, authority := range []string{"null", h.CAFile()} {
		runUpload(h, `upload_host_ca_cert: `+authority).Failed("is not trusted", "upload_host_ca_cert").
			Equal("attempts", 1).Equal("req_url", uploadHost(h)+"/v1beta1/upload-async")
	}
}

func TestUploadThroughAProxy(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const login = "me:MARK-password"
	api, target := strings.TrimPrefix(h.Config.Host, "https://"), strings.TrimPrefix(uploadHost(h), "https://")
	proxy := startConnectProxy(t, h, login)
	proxy.sandbox = target
	proxied := `storage_class_name: direct, proxy: "` + proxy.url + `", no_proxy: "` + api + `"`

	runUpload(h, proxied).Failed(proxy.url, "407", "no_proxy").Equal("attempts", 1)
	runUpload(h, proxied+`, proxy_headers: {proxy_basic_auth: "`+login+`"}`).Changed().Hides("MARK-")
	requireUploaded(t, h)
	runUpload(h, `name: direct, proxy: "`+proxy.url+`", no_proxy: "`+api+`,`+target+`"`).Changed().Equal("populated", true)
	assert.Len(t, proxy.opened(), 1)
}

func TestUploadOfTooLargeAnImage(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.WriteFile("large.img", strings.Repeat("\x00", 3<<20))
	runUpload(h, `path: ~/large.img, size: 1Mi`).Failed("with a larger size").Equal("attempts", 1).Equal("req_status_code", 400)
}

func TestUploadUnderItsRole(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	runUpload(h, `wait: false`, harness.As(h.LeastPrivileged(uploadModule))).Changed().NoWarnings()
	h.WaitFor(harness.DataVolume, "disk", "status.phase", "Succeeded")
	requireUploaded(t, h)
}
