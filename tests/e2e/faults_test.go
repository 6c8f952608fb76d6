package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

// inTurn gives the requests of each method and path these faults one after another, and then lets them through.
func inTurn(faults ...faultproxy.Fault) faultproxy.Fault {
	var mutex sync.Mutex
	turns := map[string]int{}
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		mutex.Lock()
		turn := turns[r.Method+r.URL.Path]
		turns[r.Method+r.URL.Path]++
		mutex.Unlock()
		if turn < len(faults) {
			faults[turn](w, r, server)
		} else {
			server.ServeHTTP(w, r)
		}
	}
}

// always is the rule for every request of a method. A task need not send any.
func always(method string) faultproxy.Rule {
	return faultproxy.Rule{Method: method, Times: faultproxy.Always, Optional: true}
}

// isStored is false for the writes that cannot conflict with another, since they store nothing.
func isStored(r *http.Request) bool {
	return r.Method != http.MethodDelete && !strings.HasSuffix(r.URL.Path, "/uploadtokenrequests")
}

func TestFaultsThatPassFailNoTask(t *testing.T) {
	t.Parallel()
	conflict := func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		code := http.StatusServiceUnavailable
		if isStored(r) {
			code = http.StatusConflict
		}
		faultproxy.Status(code)(w, r, server)
	}
	// Pauses double with each fault in a row, so two shorter series take less time than one.
	for name, writes := range map[string][]faultproxy.Fault{
		"409, 500, reset":        {conflict, faultproxy.Status(500), faultproxy.Reset()},
		"429, 503, webhook down": {faultproxy.RetryAfter(429, 1), faultproxy.Status(503), faultproxy.WebhookDown()},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eachChange(t, func(t *testing.T, h *harness.Harness, module string, args harness.Args) {
				proxy := h.Proxy()
				written := proxy.Inject(always(faultproxy.Write), inTurn(writes...))
				proxy.Inject(always(http.MethodGet), inTurn(writes[1]))
				proxy.Inject(always(faultproxy.Watch), inTurn(faultproxy.ExpireWatch(), faultproxy.CutWatch(1)))
				h.Run(module, args, harness.Through(proxy)).Changed()
				assert.Greater(t, written.Hits(), len(writes))
			})
		})
	}
}

func TestFaultsLostRepliesDoNothingTwice(t *testing.T) {
	t.Parallel()
	eachChange(t, func(t *testing.T, h *harness.Harness, module string, args harness.Args) {
		proxy := h.Proxy()
		proxy.Inject(faultproxy.Rule{Method: faultproxy.Write, Times: faultproxy.Always}, inTurn(faultproxy.LoseReply()))
		h.Run(module, args, harness.Through(proxy)).Changed()
	})
}

// The server checks the quota before it looks for an object of the same name.
func TestFaultsALostCreateThatFilledTheQuota(t *testing.T) {
	t.Parallel()
	harness.EachWay(t, faultsALostCreateThatFilledTheQuota)
}

func faultsALostCreateThatFilledTheQuota(t *testing.T, way func(*harness.Harness) *harness.Harness) {
	h := way(harness.New(t))
	h.Create("{apiVersion: v1, kind: ResourceQuota, metadata: {name: one}, spec: {hard: {persistentvolumeclaims: 1}}}")
	h.WaitFor("v1/ResourceQuota", "one", "status.used.persistentvolumeclaims", "0")
	proxy := h.Proxy()
	proxy.Inject(faultproxy.Rule{Method: faultproxy.Write}, faultproxy.LoseReply())
	runPVC(h, "wait: false", harness.Through(proxy)).Changed().Equal("method", "create")
	assert.Len(t, h.List(harness.PVC), 1)
}

// Only a write leaves anything behind, so a kill at any other request is like one after the write before it.
func TestFaultsKilledAfterEachWriteConverges(t *testing.T) {
	t.Parallel()
	eachChange(t, func(t *testing.T, h *harness.Harness, module string, args harness.Args) {
		var fatal sync.Map
		for run := range 20 {
			proxy, started := h.Proxy(), make(chan *harness.Task, 1)
			kill := sync.OnceFunc(func() { (<-started).Kill() })
			proxy.Inject(always(faultproxy.Write), func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				if _, repeated := fatal.LoadOrStore(fmt.Sprint(r.Method, r.URL.Path, r.ContentLength), true); repeated {
					server.ServeHTTP(w, r)
				} else {
					faultproxy.After(kill)(w, r, server)
				}
			})
			task := h.Start(module, args, harness.Through(proxy))
			started <- task
			if task.Wait().ExitCode != -1 {
				task.Result().OK()
				require.Positive(t, run, "the task was never killed")
				return
			}
		}
		t.Fatal("each run sends a new write")
	})
}

// refusingAddress returns the URL of a port that is the test's own, and that nothing listens on.
func refusingAddress(t *testing.T) string {
	t.Helper()
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	require.NoError(t, err)
	syscall.CloseOnExec(socket)
	t.Cleanup(func() { _ = syscall.Close(socket) })
	require.NoError(t, syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := syscall.Getsockname(socket)
	require.NoError(t, err)
	return fmt.Sprint("https://127.0.0.1:", bound.(*syscall.SockaddrInet4).Port)
}

// onlyFault starts a server that gives every request the fault.
func onlyFault(h *harness.Harness, fault faultproxy.Fault) *faultproxy.Proxy {
	proxy := h.Proxy()
	proxy.Inject(always(""), fault)
	return proxy
}

func TestFaultsAnUnusableServerFailsEveryModule(t *testing.T) {
	t.Parallel()
	harness.EachWay(t, faultsAnUnusableServerFailsEveryModule)
}

func faultsAnUnusableServerFailsEveryModule(t *testing.T, way func(*harness.Harness) *harness.Harness) {
	h := way(harness.NewInert(t))
	refusing := refusingAddress(t)
	for name, c := range map[string]struct {
		args harness.Args
		want string
	}{
		"refuses":           {harness.Args{"host": refusing}, refusing + " cannot be reached"},
		"hangs":             {harness.Args{"kubeconfig": onlyFault(h, faultproxy.Hang()).Kubeconfig, "request_timeout": 0.5}, "did not answer within 500ms (request_timeout)"},
		"sends HTML":        {harness.Args{"kubeconfig": onlyFault(h, faultproxy.HTML(200)).Kubeconfig}, "it is an HTML page"},
		"wrong certificate": {harness.Args{"host": h.Proxy().URL}, "is not trusted"},
	} {
		tasks := everyTask(h)
		t.Run(name, func(t *testing.T) {
			var running []*harness.Task
			for module, args := range tasks {
				// The wait's own limit is beyond the test's.
				running = append(running, h.For(t).Start(module, overlaid(args, c.args, harness.Args{"wait_timeout": 3600})))
			}
			for _, task := range running {
				task.Result().Failed(c.want).Equal("changed", false)
			}
		})
	}
	assert.Empty(t, h.List(harness.VM))
	assert.Empty(t, h.List(harness.DataVolume))
}
