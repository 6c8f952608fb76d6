package e2e

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"virtgo.kubevirt/tests/harness"
)

// guidePage is what a page's tasks should leave, when they are pasted in their order.
type guidePage struct {
	// withoutWeb is set for a page that does not begin with the VM of the first page.
	withoutWeb bool
	// warnings are those that the page tells its reader to expect.
	warnings []string
	check    func(t *testing.T, h *harness.Harness, output *harness.Output)
}

var guide = map[string]guidePage{
	"first-vm.md": {withoutWeb: true, warnings: []string{"only after a restart"}, check: func(t *testing.T, h *harness.Harness, output *harness.Output) {
		assert.Regexp(t, `"broken.msg": .*(ErrImagePull|ImagePullBackOff)`, output.Stdout)
		assert.Empty(t, h.List(harness.VM))
	}},
	"cloud-init-and-ssh.md": {warnings: []string{"replace the whole authorized_keys"}, check: func(t *testing.T, h *harness.Harness, _ *harness.Output) {
		assert.Contains(t, h.Get(harness.VM, "proxy").Text(vmSpec+"volumes[1].cloudInitNoCloud.userData"), guidePublicKey)
		assert.True(t, h.Get(harness.VMI, "web").Has("spec.accessCredentials"))
		assert.Contains(t, guideHosts(h).Text("default-web.ansible_ssh_args"), "ssh_tunnel")
	}},
	"resizing.md": {warnings: []string{"only after a restart"}, check: func(t *testing.T, h *harness.Harness, output *harness.Output) {
		output.Shows(`"field": "spec.domain.memory.guest"`, `"needs": "restart"`)
		assert.Equal(t, "3Gi", h.Get(harness.VMI, "web").Text("status.memory.guestCurrent"))
		assert.Equal(t, 2, h.Get(harness.VMI, "web").Get("status.currentCPUTopology.sockets"))
		assert.Equal(t, "4Gi", h.Get(harness.VMI, "api").Text("status.memory.guestCurrent"))
	}},
	"disks-and-images.md": {warnings: []string{"its old disk", "from before a move"}, check: func(t *testing.T, h *harness.Harness, _ *harness.Output) {
		assert.Equal(t, "30Mi", h.Get(harness.PVC, "web-root").Text("status.capacity.storage"))
		assert.Equal(t, "web-base-1", h.Get(harness.DataSource, "web-base").Text("spec.source.pvc.name"))
		assert.True(t, h.Get(harness.VM, "shop").Bool("status.ready"))
		assert.FileExists(t, filepath.Join(h.Dir, "web.img"))
	}},
	"networks.md": {warnings: []string{"only after a restart"}, check: func(t *testing.T, h *harness.Harness, _ *harness.Output) {
		assert.Equal(t, "NodePort", h.Get(harness.Service, "web-http").Text("spec.type"))
		assert.Equal(t, []string{"office"}, h.Get(harness.VMI, "printer").Texts("spec.networks[*].name"))
		assert.Equal(t, "absent", h.Get(harness.VMI, "web").Text("spec.domain.devices.interfaces[name=office].state"))
	}},
	"windows.md": {withoutWeb: true, check: func(t *testing.T, h *harness.Harness, _ *harness.Output) {
		assert.Equal(t, []string{"win-root"}, h.Get(harness.VMI, "win").Texts("spec.domain.devices.disks[*].name"))
		assert.FileExists(t, filepath.Join(h.Dir, "win.png"))
		assert.Equal(t, h.Get(harness.Service, "win-winrm").Get("spec.ports[0].nodePort"), guideHosts(h).Get("default-win.ansible_port"))
	}},
	"snapshots.md": {check: func(t *testing.T, h *harness.Harness, _ *harness.Output) {
		assert.Contains(t, h.Get(harness.VMI, "web").Text("spec.volumes[name=web-root].dataVolume.name"), "restore-")
		assert.Equal(t, "Stopped", h.Get(harness.VM, "web-staging").Text("status.printableStatus"))
		assert.Len(t, h.List(harness.Snapshot), 1, "the nightly one")
	}},
	"guest.md": {check: func(_ *testing.T, _ *harness.Harness, output *harness.Output) {
		output.Shows("mountPoint").Hides(guideAnswers["console_password"].(string))
	}},
	"many-vms.md": {withoutWeb: true, check: func(t *testing.T, h *harness.Harness, output *harness.Output) {
		assert.Len(t, regexp.MustCompile(`shop-\d: Running on node\d, 1 vCPUs, 6Gi`).FindAllString(output.Stdout, -1), 3)
		assert.Empty(t, h.List(harness.VM))
	}},
	"node-maintenance.md": {check: func(t *testing.T, h *harness.Harness, _ *harness.Output) {
		assert.Equal(t, "node2", h.Get(harness.VMI, "cache").Text("status.nodeName"))
		assert.True(t, h.Get(harness.VM, "web").Bool("status.ready"))
		assert.False(t, h.Get(harness.Node, "node1").Bool("spec.unschedulable"))
	}},
	"inventory.md": {check: func(t *testing.T, h *harness.Harness, _ *harness.Output) {
		assert.Equal(t, "web", h.Get(harness.Snapshot, "web-before-patch").Text("spec.source.name"))
	}},
	"aap.md": {withoutWeb: true, check: func(t *testing.T, h *harness.Harness, _ *harness.Output) {
		assert.Equal(t, "2Gi", h.Get(harness.VMI, "ordered").Text("status.memory.guestCurrent"))
	}},
}

const guidePublicKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB"

var guideAnswers = harness.Args{"console_password": "not-a-real-one", "survey_name": "ordered", "survey_vcpus": "", "survey_memory": "2Gi"}

func TestGuideTasksRun(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob(harness.Repository(t, "docs", "guide", "*.md"))
	require.NoError(t, err)
	require.Len(t, paths, len(guide), "pages")
	for _, path := range paths {
		name := filepath.Base(path)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			page, blocks := guide[name], manualBlocks(t, path, "yaml")
			if !page.withoutWeb {
				blocks = append(manualBlocks(t, filepath.Join(filepath.Dir(path), "first-vm.md"), "yaml")[:1], blocks...)
			}
			h := guideReader(t, name)
			output := pasteAndRun(t, h, blocks).OK()
			for _, warning := range regexp.MustCompile(`(?m)^\[WARNING\].*`).FindAllString(output.Stderr, -1) {
				assert.Regexp(t, strings.Join(append(page.warnings, "^$"), "|"), warning)
			}
			page.check(t, h, output.Shows(page.warnings...))
		})
	}
}

// guideReader has the files that the guide expects its reader to have.
func guideReader(t *testing.T, page string) *harness.Harness {
	t.Helper()
	h := harness.New(t)
	if page == "node-maintenance.md" {
		h = harness.NewAlone(t).Harness
	}
	h.WriteFile(".ssh/id_ed25519.pub", guidePublicKey+"\n")
	h.WriteFile("autounattend.xml", "<unattend/>\n")
	for _, image := range []string{"rescue.iso", "windows.iso"} {
		h.WriteFile("images/"+image, strings.Repeat("\x00", 1024))
	}
	return h
}

// pasteAndRun runs the plays and tasks among the blocks as one playbook. The last inventory file is kept as kubevirt.yml.
func pasteAndRun(t *testing.T, h *harness.Harness, blocks []string) *harness.Output {
	t.Helper()
	forTheSandbox := strings.NewReplacer(
		"namespace: default", "namespace: "+h.Namespace, "namespaces: [default]", "namespaces: ["+h.Namespace+"]",
		// A download has every byte of its disk.
		"storage: 10Gi", "storage: 10Mi", "size: 30Gi", "size: 30Mi",
		"os: windows11", "os: windows11, sandbox.virtgo.kubevirt/guest-os: mswindows")
	options := []harness.Option{harness.Vars(guideAnswers), harness.Timeout(vmPlaybookLimit), harness.Env("SSL_CERT_FILE", h.WriteFile("cdi.crt", uploadCA(h)))}
	var playbook string
	for _, block := range blocks {
		block = forTheSandbox.Replace(block)
		var content any
		require.NoError(t, yaml.UnmarshalStrict([]byte(block), &content), block)
		switch {
		case strings.HasPrefix(block, "plugin:"):
			askInventory(h, content.(harness.Args)).OK().NoWarnings()
			h.WriteFile("kubevirt.yml", block)
		case strings.Contains(block, "\n  hosts: localhost\n"):
			playbook += block
		case strings.Contains(block, "\n  hosts: "):
			// The reader would start ansible-playbook once the VMs exist.
			playbook += "- {hosts: localhost, gather_facts: false, tasks: [meta: refresh_inventory]}\n" + block
			options = append(options, harness.Flags("--inventory", "kubevirt.yml"))
		case strings.HasPrefix(block, "- "):
			playbook += "- hosts: localhost\n  gather_facts: false\n  tasks:\n    " + strings.ReplaceAll(block, "\n", "\n    ") + "\n"
		}
	}
	return h.Playbook(playbook, options...)
}

// guideHosts returns the variables of the hosts in kubevirt.yml, under the names that they have in the guide.
func guideHosts(h *harness.Harness) harness.Object {
	listed := h.Ansible("ansible-inventory", harness.Flags("--inventory", "kubevirt.yml", "--list")).OK().JSON()
	hosts := harness.Object{}
	for name, variables := range listed.Map("_meta.hostvars") {
		hosts[strings.Replace(name, h.Namespace, "default", 1)] = variables
	}
	return hosts
}
