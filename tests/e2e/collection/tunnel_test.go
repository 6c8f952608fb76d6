package collection_test

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/harness"
)

// asGuest is the annotation that leads a guest's port 22 to this sshd.
func (b *bastion) asGuest() harness.Args {
	return harness.Args{"sandbox.virtgo.kubevirt/ports": "22=" + regexp.MustCompile(`ansible_port=(\d+)`).FindStringSubmatch(b.variables)[1]}
}

// exampleOptions let an example that configures a guest log in to this sshd.
func (b *bastion) exampleOptions(h *harness.Harness) []harness.Option {
	return []harness.Option{
		harness.Env("ANSIBLE_TIMEOUT", "100"), harness.Env("ANSIBLE_PIPELINING", "true"),
		harness.Env("ANSIBLE_SSH_ARGS", "-F /dev/null -o ControlMaster=auto -o ControlPersist=60 -o UserKnownHostsFile="+filepath.Join(h.Dir, "known_hosts")),
		harness.Vars(harness.Args{
			"vm_namespace": h.Namespace, "guest_user": login.name, "private_key_file": filepath.Join(b.dir, "key"),
			"ansible_python_interpreter": "{{ ansible_playbook_python }}",
		}),
	}
}

// plantGuest stores a running VMI. Every one has the same address.
func plantGuest(h *harness.Harness, name string, annotations harness.Args) {
	h.Create(harness.Args{
		"apiVersion": "kubevirt.io/v1", "kind": "VirtualMachineInstance",
		"metadata": harness.Args{"name": name, "annotations": annotations},
		"spec": h.Parse(`{networks: [{name: default, pod: {}}],
			domain: {devices: {interfaces: [{name: default, masquerade: {}}]}, memory: {guest: 64Mi}}}`),
	})
	h.PatchStatus(harness.VMI, name, `{phase: Running, interfaces: [{name: default, ipAddress: 10.244.1.2}]}`)
}

func TestProvisionAndConfigureThroughTheTunnel(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	guest := newBastion(t, h)
	h.Patch(harness.Namespace, h.Namespace, harness.Args{"metadata": harness.Args{"annotations": guest.asGuest()}})
	knownHosts := filepath.Join(h.Dir, "known_hosts")
	content := make([]byte, 100<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	large := h.WriteFile("large", string(content))

	options := guest.exampleOptions(h)
	first := h.Playbook("examples/provision-and-configure.yml", options...).OK()
	assert.Equal(t, 2, first.Recap("changed"))
	assert.Equal(t, "Configured through the API server.\n", harness.ReadFile(t, guest.home(login), "greeting.txt"))
	assert.Contains(t, harness.ReadFile(t, knownHosts), "web."+h.Namespace+"."+h.Get(harness.VM, "web").Text("metadata.uid")[:8]+" ")

	second := h.Playbook(fmt.Sprintf(`
		- import_playbook: %s
		- hosts: provisioned
		  gather_facts: false
		  tasks:
		    - copy: {src: %s, dest: ~/large}`, harness.Repository(t, "examples/provision-and-configure.yml"), large),
		append(options, harness.Flags("-vvv"))...).OK()
	// Ansible picks the connection to reuse by this name, so a namesake in another namespace must not have it.
	second.Shows("<" + h.Get(harness.VM, "web").Text("metadata.uid") + "> ESTABLISH SSH CONNECTION")
	assert.Equal(t, 1, second.Recap("changed"), "only the large file is new")
	assert.Equal(t, sha256.Sum256(content), sha256.Sum256([]byte(harness.ReadFile(t, guest.home(login), "large"))))
}

func TestAnExportedInventoryTunnelsFromAnotherInstallation(t *testing.T) {
	t.Parallel()
	harness.EachAnsible(t, func(t *testing.T, version harness.Option) {
		h := harness.NewInert(t)
		guests := map[string]*bastion{"one": newBastion(t, h), "two": newBastion(t, h)}
		knownHosts := filepath.Join(h.Dir, "known_hosts")
		for name, guest := range guests {
			annotations := guest.asGuest()
			annotations["sum"] = "{{ 7*7 }}"
			plantGuest(h, name, annotations)
			h.WriteFile("host_vars/"+name+".yml", "ansible_ssh_common_args: -o IdentityFile="+filepath.Join(guest.dir, "key"))
		}
		plantGuest(h, "deaf", harness.Args{"sum": ""})
		h.WriteFile("group_vars/all.yml", h.Text(`
			ansible_user: `+login.name+`
			ansible_ssh_args: >-
			  -F /dev/null -o ControlMaster=auto -o ControlPersist=60
			  -o StrictHostKeyChecking=accept-new -o UserKnownHostsFile={{ playbook_dir }}/known_hosts`))

		// Each container has its own copy of the collection, its own token and its own file for the authority.
		container := func(folder string) []harness.Option {
			return []harness.Option{
				version, copyCollection(t, filepath.Join(h.Dir, folder)), harness.NoCredentials, harness.Env("ANSIBLE_TIMEOUT", "100"),
				harness.Env("K8S_AUTH_HOST", h.Config.Host), harness.Env("K8S_AUTH_API_KEY", h.LeastPrivileged("inventory").Token),
				harness.Env("K8S_AUTH_SSL_CA_CERT", h.WriteFile(folder+"/ca.crt", string(h.Config.CAData))),
			}
		}
		exported := h.Ansible("ansible-inventory", append(container("sync"), harness.Flags("--list", "--export"),
			harness.Inventory("sync/kubevirt.yml", `{plugin: virtgo.kubevirt.kubevirt, namespaces: [$NS], host_format: "{name}", ssh_tunnel: true}`))...).OK()
		require.NoError(t, os.RemoveAll(filepath.Join(h.Dir, "sync")))
		script := h.WriteFile("hosts.sh", "#!/bin/sh\ncat "+h.WriteFile("exported.json", exported.Stdout)+"\n")

		job := h.Playbook(`
			- hosts: localhost
			  gather_facts: false
			  tasks:
			    - {name: The first connection needs the group's arguments, raw: "true", delegate_to: one}
			- hosts: all
			  gather_facts: false
			  tasks:
			    - raw: echo {{ inventory_hostname }} {{ ansible_host }} {{ vmi_annotations.sum | quote }} >~/visited
		`, append(container("the job's 100%"), harness.Flags("--inventory", script))...)

		job.Failed("port 22 of "+h.Namespace+"/deaf", "the guest refused the connection")
		assert.Equal(t, 1, job.Recap("unreachable"), job.String())
		for name, guest := range guests {
			assert.Equal(t, name+" 10.244.1.2 {{ 7*7 }}\n", harness.ReadFile(t, guest.home(login), "visited"))
			key := strings.Fields(harness.ReadFile(t, guest.dir, "key.pub"))[1]
			assert.Regexp(t, name+`\.`+h.Namespace+`\.\w{8} ssh-ed25519 `+regexp.QuoteMeta(key), harness.ReadFile(t, knownHosts))
		}
	})
}
