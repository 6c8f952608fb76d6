package harness

import (
	"os"
	"time"

	"virtgo.kubevirt/tests/faultproxy"
)

const kubeconfigVariable = "K8S_AUTH_KUBECONFIG"

// Option changes how a module or Ansible is run.
type Option func(*invocation)

// invocation is how to run one process.
type invocation struct {
	h           *Harness
	check, diff bool
	env         map[string]string
	wrapper     []string
	timeout     time.Duration

	ansible Version
	flags   []string
}

// newInvocation takes nothing from the ambient environment but PATH, and where an instrumented executable reports.
func (h *Harness) newInvocation(options []Option) *invocation {
	h.t.Helper()
	run := &invocation{h: h, timeout: patience, ansible: Newest, env: map[string]string{
		"PATH": os.Getenv("PATH"), "HOME": h.Dir, "LC_ALL": "C.UTF-8", kubeconfigVariable: h.Kubeconfig,
	}}
	for _, name := range []string{"GOCOVERDIR", "GORACE"} {
		if value, set := os.LookupEnv(name); set {
			run.env[name] = value
		}
	}
	for _, option := range options {
		option(run)
	}
	return run
}

var (
	// Check runs in check mode.
	Check Option = func(run *invocation) { run.check = true }
	// Diff runs in diff mode.
	Diff Option = func(run *invocation) { run.diff = true }
	// NoCredentials leaves out K8S_AUTH_KUBECONFIG, which otherwise names the administrator's kubeconfig.
	NoCredentials Option = func(run *invocation) { delete(run.env, kubeconfigVariable) }
)

// Env sets an environment variable.
func Env(name, value string) Option {
	return func(run *invocation) { run.env[name] = value }
}

// Kubeconfig names another kubeconfig in K8S_AUTH_KUBECONFIG.
func Kubeconfig(path string) Option { return Env(kubeconfigVariable, path) }

// As uses an account's credentials.
func As(account *Account) Option { return Kubeconfig(account.Kubeconfig) }

// Through sends the requests through a proxy, and so with the proxy's credentials.
func Through(proxy *faultproxy.Proxy) Option { return Kubeconfig(proxy.Kubeconfig) }

// Under runs the process as the last arguments of another command, such as setpriv.
func Under(command ...string) Option {
	return func(run *invocation) { run.wrapper = append(run.wrapper, command...) }
}

// Timeout replaces the two minutes after which the process is killed and the test fails.
func Timeout(limit time.Duration) Option {
	return func(run *invocation) { run.timeout = limit }
}
