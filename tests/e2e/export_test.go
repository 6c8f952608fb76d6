package e2e

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

const (
	exportModule              = "kubevirt_vm_export"
	exportKind   harness.Kind = "export.kubevirt.io/v1beta1/VirtualMachineExport"
	mebibyte                  = 1 << 20
)

// uploaded is the PVC disk, filled with an image, and the stopped VM web that has it as its volume root.
type uploaded struct {
	*harness.Harness
	t     *testing.T
	image []byte
	dest  string
}

func withUpload(t *testing.T, size int) *uploaded {
	t.Parallel()
	u := &uploaded{Harness: harness.New(t), t: t, image: make([]byte, 3*mebibyte+17)}
	_, _ = rand.NewChaCha8([32]byte{}).Read(u.image)
	clear(u.image[mebibyte : 2*mebibyte])
	u.dest = filepath.Join(u.Dir, "out", "disk.img")
	require.NoError(t, os.Mkdir(filepath.Dir(u.dest), 0o700))
	u.Run(uploadModule, overlaid(uploadArgs(u.Harness, ""), harness.Args{"size": fmt.Sprint(size, "Mi"), "path": u.WriteFile("random.img", string(u.image))})).Changed()
	u.Run(vmModule, "{name: web, run_strategy: Halted, memory: 64Mi, disks: [{name: root, volume: {dataVolume: {name: disk}}}]}").Changed()
	return u
}

func (u *uploaded) args(options string) harness.Args {
	return overlaid(harness.Args{"dest": u.dest}, u.Parse("{"+options+"}"))
}

func (u *uploaded) turn(knob string, bytes int) {
	u.Patch(harness.PVC, "disk", fmt.Sprintf("metadata: {annotations: {%sexport-%s: '%d'}}", vmKnob, knob, bytes))
}

// holds asserts that a download is the image, and then zeros.
func (u *uploaded) holds(download string) {
	u.t.Helper()
	require.Greater(u.t, len(download), len(u.image))
	assert.Equal(u.t, sha256.Sum256(u.image), sha256.Sum256([]byte(download[:len(u.image)])))
	assert.Empty(u.t, strings.Trim(download[len(u.image):], "\x00"))
}

// leaves asserts what is in dest's folder, and that nothing of an export is in the cluster.
func (u *uploaded) leaves(files ...string) {
	u.t.Helper()
	entries, err := os.ReadDir(filepath.Dir(u.dest))
	require.NoError(u.t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	assert.Equal(u.t, files, names)
	assert.Empty(u.t, u.List(exportKind))
	assert.Empty(u.t, u.List(harness.Secret))
	assert.Empty(u.t, u.List(harness.Pod, "kubevirt.io.virt-export-service"))
}

// held starts a download, and returns once the server holds it and its progress is on the disk.
func (u *uploaded) held(options string) *harness.Task {
	u.turn("hold-at", 34*mebibyte)
	task := u.Start(exportModule, u.args(options))
	u.Eventually("a checkpoint", func() bool {
		marker, _ := os.ReadFile(filepath.Join(filepath.Dir(u.dest), ".disk.img.from"))
		return len(marker) > 0
	})
	return task
}

func TestExportGivesAnUploadBack(t *testing.T) {
	u := withUpload(t, 8)
	as := harness.As(u.LeastPrivileged(exportModule))
	u.Run(exportModule, u.args("vm: web"), as, harness.Check).Changed()
	u.leaves()
	first := u.Run(exportModule, u.args("vm: web"), as).Changed().NoWarnings().Equal("route", "port_forward").Equal("attempts", 1)
	first.Equal("size", first.Int("bytes_received"))
	proxy := u.Proxy()
	u.Run(exportModule, u.args("vm: web"), harness.Through(proxy)).Unchanged()
	u.Run(exportModule, u.args("vm: web"), harness.Through(proxy), harness.Check).Unchanged()
	assert.Empty(t, proxy.Requests())
	u.holds(harness.ReadFile(t, u.dest))
	u.leaves("disk.img")
	file, err := os.Stat(u.dest)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), file.Mode())
	assert.Less(t, file.Sys().(*syscall.Stat_t).Blocks*512, int64(3*mebibyte), "zeros are holes")

	u.Run(exportModule, u.args("pvc: disk, force: true"), as).Unchanged().Equal("attempts", 1)
	u.Patch(harness.Namespace, u.Namespace, "metadata: {annotations: {"+vmKnob+"export-ingress: 'true'}}")
	u.Run(exportModule, u.args("pvc: disk, force: true, format: gzip"), as).Changed().NoWarnings().Equal("route", "external")
	packed, err := gzip.NewReader(strings.NewReader(harness.ReadFile(t, u.dest)))
	require.NoError(t, err)
	var unpacked bytes.Buffer
	_, err = io.Copy(&unpacked, packed)
	require.NoError(t, err)
	u.holds(unpacked.String())

	u.Patch(harness.Namespace, u.Namespace, "metadata: {annotations: {"+vmKnob+"export-ingress: broken}}")
	u.turn("cut-after", 2*mebibyte)
	cut := u.Run(exportModule, u.args("pvc: disk, force: true"), as).Changed().Warned("external link does not work").Equal("route", "port_forward")
	assert.Greater(t, cut.Int("attempts"), 4)
	assert.Equal(t, cut.Int("size"), cut.Int("bytes_received"), "no byte comes twice")

	u.Run(exportModule, u.args("pvc: disk, force: true, format: gzip"), as).Failed("the connection broke").Equal("changed", false)
	u.holds(harness.ReadFile(t, u.dest))
	u.leaves("disk.img")
}

func TestExportOfARunningVM(t *testing.T) {
	u := withUpload(t, 40)
	as := harness.As(u.LeastPrivileged(exportModule))
	u.Run(exportModule, u.args("vm: web, volume: data")).Failed("no persistent volume data, only root")
	u.Run(exportModule, u.args("vm: web, dest: out")).Failed("is a folder")
	u.Run(exportModule, u.args("vm: web, dest: nowhere/disk.img")).Failed("nowhere does not exist")

	download := u.held("vm: web")
	u.Run(exportModule, u.args("vm: web")).Failed("another task is downloading")
	u.Run(vmModule, "{name: web, state: started, wait: true}").Changed()
	download.Result().Failed("while it is running").Equal("changed", false)
	u.leaves()
	for _, source := range []string{"vm: web", "pvc: disk"} {
		u.Run(exportModule, u.args(source), as).Failed("running", "kubevirt_vm_snapshot").Equal("attempts", 0)
	}

	u.Run(snapshotModule, "{vm: web, name: now}").Changed()
	download = u.held("snapshot: now")
	download.Signal(syscall.SIGTERM)
	download.Result().Failed("interrupted", "kept in")
	u.Eventually("the export to go", func() bool { return len(u.List(exportKind)) == 0 })
	u.turn("hold-at", 0)
	rest := u.Run(exportModule, u.args("snapshot: now, wait_sleep: 0"), as).Changed()
	assert.LessOrEqual(t, rest.Int("bytes_received"), rest.Int("size")-32*mebibyte)
	u.holds(harness.ReadFile(t, u.dest))
	u.leaves("disk.img")
}

func TestExportResumesAPVCOnlyIfItCannotHaveChanged(t *testing.T) {
	u := withUpload(t, 40)
	u.held("pvc: disk").Kill()
	u.turn("hold-at", 0)
	rest := u.Run(exportModule, u.args("pvc: disk")).Changed()
	assert.Equal(t, rest.Int("size")-32*mebibyte, rest.Int("bytes_received"))
	u.holds(harness.ReadFile(t, u.dest))
	u.leaves("disk.img")

	u.held("pvc: disk, force: true").Kill()
	u.Run(vmModule, "{name: web, state: started, wait: true}").Changed()
	u.WaitFor(exportKind, u.List(exportKind)[0].Text("metadata.name"), "status.phase", "Pending")
	u.turn("fill", 15)
	u.turn("hold-at", 0)
	u.Run(vmModule, "{name: web, state: stopped, wait: true}").Changed()
	again := u.Run(exportModule, u.args("vm: web, force: true")).Changed()
	assert.Equal(t, again.Int("size"), again.Int("bytes_received"))
	assert.Equal(t, "a sandbox disk\n", strings.TrimRight(harness.ReadFile(t, u.dest), "\x00"))
	u.leaves("disk.img")
}

func TestExportBeforeKubeVirt19(t *testing.T) {
	u := withUpload(t, 4)
	proxy := u.Proxy()
	proxy.Inject(faultproxy.Rule{Path: "/export.kubevirt.io/v1/", Times: faultproxy.Always}, func(w http.ResponseWriter, r *http.Request, _ http.Handler) { http.NotFound(w, r) })
	u.Run(exportModule, u.args("pvc: disk"), harness.Through(proxy)).Changed()
	u.holds(harness.ReadFile(t, u.dest))
	u.leaves("disk.img")

	u.Patch(harness.Namespace, u.Namespace, "metadata: {annotations: {"+vmKnob+"version: '1.4'}}")
	setFeatureGates(u.Harness, "-VMExport")
	u.Eventually("the gate to close", func() bool {
		return u.Run(exportModule, u.args("pvc: disk, force: true"), harness.Check).Bool("failed")
	})
	u.Run(exportModule, u.args("pvc: disk, force: true")).Failed("turn on the feature gate VMExport").Equal("changed", false)
	u.leaves("disk.img")
}

func TestExportRefusesADiskThatIsEmptyOrGetsAUser(t *testing.T) {
	u := withUpload(t, 4)
	u.Run("kubevirt_pvc", "{name: late, size: 1Gi, storage_class_name: late-populator, cdi_source: {blank: true}, wait: true}").Changed()
	u.Run(exportModule, u.args("pvc: late")).Failed("is still empty").Equal("attempts", 0)
	runPVC(u.Harness, "name: plain, size: 1Gi").Changed()
	u.Run(exportModule, u.args("pvc: plain"), harness.Check).Failed("does not offer the PVC plain as a disk image")

	// The lists of pods are for users of the disk, for the server, and for users again.
	proxy := u.Proxy()
	proxy.Inject(faultproxy.Rule{Path: "/pods$", Nth: 3}, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		u.Create(`{apiVersion: v1, kind: Pod, metadata: {name: writer},
			spec: {containers: [{name: a, image: a}], volumes: [{name: a, persistentVolumeClaim: {claimName: disk}}]}}`)
		next.ServeHTTP(w, r)
	})
	u.Run(exportModule, u.args("pvc: disk"), harness.Through(proxy)).Failed("may have changed during the download", "the pod writer").Equal("changed", false)
	u.leaves()
}
