package harness

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"virtgo.kubevirt/tests/faultproxy"
)

// patience bounds every poll and process. It is long because a passing test never uses it up.
const patience = 2 * time.Minute

const inertLabel = "sandbox.virtgo.kubevirt/inert"

// Harness is one test's view of the sandbox.
type Harness struct {
	// Namespace is the test's own.
	Namespace string
	// Dir is the test's own folder. Processes have it as their home and working directory.
	Dir string
	// Kubeconfig is the path of the sandbox's kubeconfig, for an administrator.
	Kubeconfig string
	// Config and Client are that administrator's. All tests share them.
	Config *rest.Config
	Client dynamic.Interface
	// Play is nil unless the view is from [Harness.InOneRun].
	Play *PlaybookRun

	t       testing.TB
	sandbox *sandbox
}

type sandbox struct {
	kubeconfig string
	config     *rest.Config
	http       *http.Client
	client     dynamic.Interface
}

var connect = sync.OnceValues(func() (*sandbox, error) {
	path, err := sandboxKubeconfig.find()
	if err != nil {
		return nil, err
	}
	return connectTo(path)
})

func connectTo(path string) (*sandbox, error) {
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: path}).Load()
	if err != nil {
		return nil, err
	}
	s := &sandbox{kubeconfig: path}
	if s.config, err = clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig(); err != nil {
		return nil, err
	}
	s.config.QPS, s.config.WarningHandler, s.config.Proxy = -1, rest.NoWarnings{}, http.ProxyURL(nil)
	if s.http, err = rest.HTTPClientFor(s.config); err != nil {
		return nil, err
	}
	if s.client, err = dynamic.NewForConfigAndClient(s.config, s.http); err != nil {
		return nil, err
	}
	if _, err := s.resources("v1"); err != nil {
		return nil, fmt.Errorf("the sandbox of %s does not answer: run `make sandbox-up`: %w", path, err)
	}
	return s, nil
}

// Ready says what to do if the executable is not built or the sandbox is not running.
func Ready() error {
	if _, err := executable.find(); err != nil {
		return err
	}
	_, err := connect()
	return err
}

// New gives the test a namespace, which the simulator leaves alone once the test has ended.
func New(t testing.TB) *Harness {
	t.Helper()
	return inNewNamespace(t, Args{})
}

// NewInert is [New] with a namespace that the simulator leaves alone, so that the test can plant any status.
func NewInert(t testing.TB) *Harness {
	t.Helper()
	return inNewNamespace(t, Args{inertLabel: "true"})
}

func inNewNamespace(t testing.TB, labels Args) *Harness {
	t.Helper()
	s, err := connect()
	require.NoError(t, err)
	return s.newHarness(t, labels)
}

func (s *sandbox) newHarness(t testing.TB, labels Args) *Harness {
	t.Helper()
	// Messages quote the namespace, so the test's name in it could satisfy an assertion on their text.
	h := &Harness{
		Namespace: uniqueName("test"), Dir: t.TempDir(),
		Kubeconfig: s.kubeconfig, Config: s.config, Client: s.client, t: t, sandbox: s,
	}
	h.Create(Args{"apiVersion": "v1", "kind": "Namespace", "metadata": Args{"name": h.Namespace, "labels": labels}})
	// Deleting a namespace costs two requests for every kind. This ends all activity, and leaves a failure to be looked at.
	h.atEnd(Namespace, h.Namespace, func(ctx context.Context, namespaces dynamic.ResourceInterface) error {
		_, err := namespaces.Patch(ctx, h.Namespace, types.MergePatchType, []byte(`{"metadata":{"labels":{"`+inertLabel+`":"true"}}}`), metav1.PatchOptions{})
		return err
	})
	return h
}

// For returns the same namespace and folder for a subtest, so that its failures are its own.
func (h *Harness) For(t testing.TB) *Harness {
	sub := *h
	sub.t = t
	return &sub
}

// In returns a view of another namespace, such as kubevirt. The test does not own it.
func (h *Harness) In(namespace string) *Harness {
	other := *h
	other.Namespace = namespace
	return &other
}

// Proxy starts a recording, fault-injecting proxy with the administrator's rights. Use it with [Through].
func (h *Harness) Proxy(protocol ...faultproxy.Protocol) *faultproxy.Proxy {
	h.t.Helper()
	return faultproxy.Start(h.t, h.Kubeconfig, protocol...)
}

// WriteFile writes content as it is under [Harness.Dir], and returns the path. A script is made executable.
func (h *Harness) WriteFile(name, content string) string {
	h.t.Helper()
	path, mode := filepath.Join(h.Dir, name), os.FileMode(0o600)
	if strings.HasPrefix(content, "#!") {
		mode = 0o700
	}
	require.NoError(h.t, os.MkdirAll(filepath.Dir(path), 0o700))
	// A process forked while the script is open for writing would make running it fail with "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	require.NoError(h.t, os.WriteFile(path, []byte(content), mode))
	return path
}

// Eventually polls until the condition holds. what completes "timed out waiting for".
func (h *Harness) Eventually(what string, condition func() bool) {
	h.t.Helper()
	if !poll(condition) {
		h.t.Fatalf("timed out waiting for %s", what)
	}
}

func poll(condition func() bool) bool {
	deadline := time.Now().Add(patience / 2)
	for pause := 5 * time.Millisecond; !condition(); pause = min(2*pause, 200*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

func (h *Harness) deleteAtEnd(kind Kind, name string) {
	h.atEnd(kind, name, func(ctx context.Context, resource dynamic.ResourceInterface) error {
		return resource.Delete(ctx, name, metav1.DeleteOptions{})
	})
}

func (h *Harness) atEnd(kind Kind, name string, tidy func(context.Context, dynamic.ResourceInterface) error) {
	resource := h.Resource(kind)
	h.t.Cleanup(func() {
		// The test's own context has ended by now.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(h.t.Context()), patience)
		defer cancel()
		if err := tidy(ctx, resource); err != nil {
			h.t.Logf("cannot tidy up %s %s: %v", kind, name, err)
		}
	})
}

func uniqueName(prefix string) string { return prefix + "-" + strings.ToLower(rand.Text()[:8]) }
