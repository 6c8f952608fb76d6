package collection_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"virtgo.kubevirt/tests/harness"
)

// user is a throwaway account. Both are in one group, through which Ansible shares its temporary files.
type user struct {
	name string
	id   int
}

var (
	login   = user{"virtgo-login", 61001}
	service = user{"virtgo-service", 61002}
)

const (
	sharedGroup   = "virtgo-shared"
	sharedGroupID = 61000
)

// machine is this one with two more users, who exist only for the processes that enter it.
// Those have mount and process namespaces of their own, so nothing outlasts them.
type machine struct {
	dir string
	// password is the service user's.
	password string

	t *testing.T
}

// newMachine also moves the harness's folder to where other users can read it, but not write.
func newMachine(t *testing.T, h *harness.Harness) *machine {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("running as another user needs root")
	}
	if output, err := exec.Command("unshare", "--mount", "--pid", "--fork", "--mount-proc", "true").CombinedOutput(); err != nil {
		t.Skipf("throwaway users need private namespaces: %v: %s", err, output)
	}
	dir, err := os.MkdirTemp("/tmp", "virtgo-machine-") //nolint:usetesting // Other users cannot enter the test's own folder.
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	require.NoError(t, os.Chmod(dir, 0o755))
	m := &machine{dir: dir, password: rand.Text(), t: t}
	h.Dir = filepath.Join(dir, "public")
	require.NoError(t, os.Mkdir(h.Dir, 0o755))
	require.NoError(t, os.Mkdir(filepath.Join(dir, "tools"), 0o755))

	hash, err := bcrypt.GenerateFromPassword([]byte(m.password), bcrypt.MinCost)
	require.NoError(t, err)
	passwd := "root:x:0:0::/root:/bin/sh\n"
	for _, u := range []user{login, service} {
		passwd += fmt.Sprintf("%s:x:%d:%d::%s:/bin/sh\n", u.name, u.id, sharedGroupID, m.home(u))
		require.NoError(t, os.Mkdir(m.home(u), 0o700))
		require.NoError(t, os.Chown(m.home(u), u.id, sharedGroupID))
	}
	m.write("passwd", passwd, 0o644)
	// With no tty group, an sshd that is not root's can set up a terminal.
	m.write("group", fmt.Sprintf("root:x:0:\n%s:x:%d:\n", sharedGroup, sharedGroupID), 0o644)
	m.write("shadow", fmt.Sprintf("root:*:::::::\n%s:*:::::::\n%s:%s:::::::\n", login.name, service.name, hash), 0o600)
	m.write("enter.sh", harness.ReadFile(t, "testdata/enter.sh"), 0o600)
	return m
}

func (m *machine) write(name, content string, mode os.FileMode) {
	m.t.Helper()
	path := filepath.Join(m.dir, name)
	require.NoError(m.t, os.WriteFile(path, []byte(content), mode))
	require.NoError(m.t, os.Chmod(path, mode))
}

func (m *machine) home(u user) string { return filepath.Join(m.dir, u.name) }

// give puts a file in a user's home that nobody else can read.
func (m *machine) give(u user, name, content string) string {
	m.t.Helper()
	path := filepath.Join(m.home(u), name)
	require.NoError(m.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(m.t, os.WriteFile(path, []byte(content), 0o600))
	require.NoError(m.t, os.Chown(filepath.Dir(path), u.id, sharedGroupID))
	require.NoError(m.t, os.Chown(path, u.id, sharedGroupID))
	return path
}

// cached lists the executables in a user's cache.
func (m *machine) cached(u user) []string { return glob(m.t, m.home(u), ".cache/virtgo.kubevirt/*") }

// enter is the start of a command line that runs the rest on the machine under that uid.
func (m *machine) enter(uid int) []string {
	tools := filepath.Dir(filepath.Dir(harness.Newest.Bin(m.t)))
	return slices.Concat(
		[]string{"unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"},
		[]string{"sh", filepath.Join(m.dir, "enter.sh"), m.dir, tools},
		[]string{"setpriv", "--reuid", strconv.Itoa(uid), "--regid", strconv.Itoa(sharedGroupID), "--clear-groups"})
}

// becomeService makes tasks run as the service user, by su. It asks everyone but root for the password.
func (m *machine) becomeService() harness.Option {
	return harness.Vars(harness.Args{
		"ansible_become": true, "ansible_become_method": "su", "ansible_become_user": service.name,
		"ansible_common_remote_group": sharedGroup,
	})
}

func (m *machine) withPassword() harness.Option {
	return harness.Vars(harness.Args{"ansible_become_password": m.password})
}
