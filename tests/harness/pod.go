package harness

import (
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/stretchr/testify/require"
)

// InPod runs the process as in a pod of that service account, with no other credentials. The account's files appear
// under /var/run/secrets in a private mount namespace, so the machine's own are neither seen nor touched.
// The test is skipped where such a namespace cannot be made.
func InPod(account *Account) Option {
	return func(run *invocation) {
		h := run.h
		h.t.Helper()
		if err := canMountPrivately(); err != nil {
			h.t.Skipf("imitating a pod needs a private mount namespace: %v", err)
		}
		dir := uniqueName("pod")
		files := map[string]string{"token": account.Token, "ca.crt": string(h.Config.CAData), "namespace": account.h.Namespace}
		for name, content := range files {
			h.WriteFile(filepath.Join(dir, "secrets/kubernetes.io/serviceaccount", name), content)
		}
		server, err := url.Parse(h.Config.Host)
		require.NoError(h.t, err)

		NoCredentials(run)
		run.env["KUBERNETES_SERVICE_HOST"], run.env["KUBERNETES_SERVICE_PORT"] = server.Hostname(), server.Port()
		Under(withVarRun(filepath.Join(h.Dir, dir))...)(run)
	}
}

// withVarRun is the start of a command line that runs the rest with dir in place of /var/run.
func withVarRun(dir string) []string {
	return []string{
		"unshare", "--map-root-user", "--mount", "--propagation", "private",
		"sh", "-c", `mount --no-mtab --bind "$0" /var/run && exec "$@"`, dir,
	}
}

var canMountPrivately = sync.OnceValue(func() error {
	dir, err := root()
	if err != nil {
		return err
	}
	command := append(withVarRun(dir), "true")
	if output, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
})
