package collection_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/harness"
)

// bastion is a machine with an sshd on loopback, which runs as the login user and admits no other.
type bastion struct {
	*machine
	variables string
}

func newBastion(t *testing.T, h *harness.Harness) *bastion {
	t.Helper()
	m := newMachine(t, h)
	sshd, err := exec.LookPath("sshd")
	require.NoError(t, err, "`make e2e` installs sshd")
	key := filepath.Join(m.dir, "key") // It serves as the host's key and as the client's.
	h.Command([]string{"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key}).OK()

	// Each connection gets an sshd of its own, as under inetd, so the port is ours from the start.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	config := m.give(login, "sshd_config", fmt.Sprintf(
		"HostKey %s\nAuthorizedKeysFile %s\nStrictModes no\nPasswordAuthentication no\nSubsystem sftp internal-sftp\n",
		m.give(login, "host_key", harness.ReadFile(t, key)), m.give(login, "authorized_keys", harness.ReadFile(t, key+".pub"))))
	serve(t, listener, append(m.enter(login.id), sshd, "-i", "-f", config, "-E", filepath.Join(m.home(login), "sshd.log")))

	port := listener.Addr().(*net.TCPAddr).Port
	m.write("known_hosts", fmt.Sprintf("[127.0.0.1]:%d %s", port, harness.ReadFile(t, key+".pub")), 0o600)
	m.write("ssh_config", fmt.Sprintf("IdentitiesOnly yes\nIdentityFile %s\nUserKnownHostsFile %s/known_hosts\n", key, m.dir), 0o600)
	// Ansible's default ssh_args add -C, and compressing costs a second for each executable sent.
	const sshArgs = "-o ControlMaster=auto -o ControlPersist=60s -c aes128-gcm@openssh.com"
	return &bastion{m, fmt.Sprintf(
		"ansible_host=127.0.0.1 ansible_port=%d ansible_user=%s ansible_ssh_common_args='-F %s/ssh_config' "+
			"ansible_control_path=%[3]s/control-{{inventory_hostname}} ansible_ssh_timeout=100 ansible_python_interpreter=/no/python "+
			"ansible_ssh_args='%[4]s'",
		port, login.name, m.dir, sshArgs)}
}

// serve runs the command for each connection, until the test ends.
func serve(t *testing.T, listener net.Listener, argv []string) {
	var servers []*exec.Cmd
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			socket, err := connection.(*net.TCPConn).File()
			if !assert.NoError(t, err) {
				return
			}
			server := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
			server.Stdin, server.Stdout = socket, socket
			if assert.NoError(t, server.Start()) {
				servers = append(servers, server)
			}
			for _, open := range []io.Closer{socket, connection} {
				assert.NoError(t, open.Close())
			}
		}
	}()
	t.Cleanup(func() {
		assert.NoError(t, listener.Close())
		<-ended
		for _, server := range servers {
			_ = server.Wait() // Killed with the test's context.
		}
	})
}

// as puts the bastion in the inventory under a name or a range of names.
func (b *bastion) as(names string) harness.Option {
	return harness.Inventory("inventory", names+" "+b.variables)
}

func cacheName(program string) string {
	return fmt.Sprintf("virtgo_kubevirt-%x", sha256.Sum256([]byte(program)))
}

// uploads counts how often a run at -vvv sent the executable.
func uploads(output *harness.Output) int {
	return len(slices.DeleteFunc(strings.Split(output.Stdout, "\n"), func(line string) bool {
		return !strings.Contains(line, "> PUT ") || !strings.HasSuffix(line, "/virtgo_kubevirt")
	}))
}

const listInstances = `
	- hosts: all
	  gather_facts: false
	  tasks:
	    - virtgo.kubevirt.vmi_info: {namespace: $NS, kubeconfig: ~/lab.kubeconfig}
	      register: found
	      failed_when: found.resources | length != 1
`

func TestABastionWithoutPython(t *testing.T) {
	t.Parallel()
	harness.EachAnsible(t, func(t *testing.T, version harness.Option) {
		h := harness.New(t)
		b := newBastion(t, h)
		b.give(login, ".kube/config", harness.ReadFile(t, jobAccount(h).Kubeconfig))

		output := runJob(t, h, version, b.as("bastion"), harness.Vars("target: bastion"), harness.NoCredentials, harness.Flags("-vvv"))

		assert.Equal(t, 1, uploads(output))
		require.Len(t, b.cached(login), 1)
		cached := b.cached(login)[0]
		assert.Equal(t, cacheName(harness.ReadFile(t, harness.Executable(t))), filepath.Base(cached))
		h.Command([]string{"stat", "--format=%a", cached, filepath.Dir(cached)}).OK().Shows("700\n700\n")
		assert.Empty(t, glob(t, b.home(login), ".ansible/tmp/*"))
	})
}

func TestDelegatingToABastionAndBecomingWithAPassword(t *testing.T) {
	t.Parallel()
	harness.EachAnsible(t, func(t *testing.T, version harness.Option) {
		h := harness.NewInert(t)
		plantInstance(h, nil)
		b := newBastion(t, h)
		b.give(service, "lab.kubeconfig", harness.ReadFile(t, jobAccount(h).Kubeconfig))

		h.Tasks(`
			- virtgo.kubevirt.vmi_info: {namespace: $NS, kubeconfig: ~/lab.kubeconfig}
			  delegate_to: bastion
			  register: found
			  failed_when: found.resources | length != 1
		`, version, b.as("bastion"), b.becomeService(), b.withPassword(), patient).OK().Hides("WARNING")

		assert.Len(t, b.cached(service), 1)
		assert.Empty(t, b.cached(login))
	})
}

func TestTwentyForksFillAColdCacheAndADamagedCopyIsReplaced(t *testing.T) {
	t.Parallel()
	h := harness.NewInert(t)
	plantInstance(h, nil)
	b := newBastion(t, h)
	b.give(login, "lab.kubeconfig", harness.ReadFile(t, jobAccount(h).Kubeconfig))
	program := harness.ReadFile(t, harness.Executable(t))

	raced := h.Playbook(listInstances, b.as("bastion[1:20]"), patient, harness.Flags("--forks=20")).OK()

	assert.Equal(t, 20, raced.Recap("ok"))
	require.Len(t, b.cached(login), 1)
	cached := b.cached(login)[0]

	for damage, content := range map[string]string{
		"truncated": program[:len(program)/2],
		"altered":   program[:len(program)-1] + string([]byte{^program[len(program)-1]}),
	} {
		require.NoError(t, os.WriteFile(cached, []byte(content), 0o700))

		output := h.Playbook(listInstances, b.as("bastion1"), harness.Flags("-vvv")).OK()

		assert.Equal(t, 1, uploads(output), damage)
		assert.Equal(t, cacheName(program), cacheName(harness.ReadFile(t, cached)), damage)
	}
}

func TestAHostGetsTheExecutableOfItsOwnPlatform(t *testing.T) {
	t.Parallel()
	h := harness.NewInert(t)
	b := newBastion(t, h)
	collections := copyCollection(t, filepath.Join(h.Dir, "collections"))
	// The host only claims to be another kind of machine, so its executable is ours with a mark.
	marked := harness.ReadFile(t, harness.Executable(t)) + "for s390x"
	h.WriteFile(filepath.Join("collections", collectionFolder, "libexec/linux_s390x/virtgo_kubevirt"), marked)
	h.WriteFile("claims/uname", "#!/bin/sh\necho Linux $MACHINE\n")
	b.give(login, ".kube/config", harness.ReadFile(t, jobAccount(h).Kubeconfig))

	results, _ := resultsOf(t, h, `
		- hosts: bastion
		  gather_facts: false
		  tasks:
		    - name: list
		      virtgo.kubevirt.vmi_info: {namespace: $NS}
		      environment: {PATH: "{{ playbook_dir }}/claims:/usr/bin:/bin", MACHINE: "{{ item }}"}
		      loop: [s390x, riscv64]
		      ignore_errors: true
	`, collections, b.as("bastion"), onlyOnPath(t, "ssh", "sftp"))

	assert.True(t, results["list"].Bool("results[0].api_found"))
	assert.Equal(t, []string{filepath.Join(b.home(login), ".cache/virtgo.kubevirt", cacheName(marked))}, b.cached(login))
	assert.Contains(t, results["list"].Text("results[1].msg"), "has no executable for linux/riscv64")
}
