// Package actions simulates KubeVirt's aggregated API, subresources.kubevirt.io.
package actions

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	v1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/host"
	"virtgo.kubevirt/tests/sandbox/virtsim/admit"
	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

// The resources that have actions.
const (
	VMs  = "virtualmachines"
	VMIs = "virtualmachineinstances"
)

// Server serves actions. Any part may make one and add its own.
type Server struct {
	*host.API
	// Store reads from the API server, and writes as virt-api.
	Store *virt.Store
	host  *host.Host
}

// NewServer returns a handle on the API group.
func NewServer(h *host.Host) *Server {
	return &Server{API: h.API("subresources.kubevirt.io", "v1", "v1alpha3"), Store: virt.NewStore(h, h.Live, "virt-api"), host: h}
}

// Install adds the actions for power, volumes, the guest agent and expansion.
func Install(h *host.Host, vmSchema *admit.Schema) {
	s := NewServer(h)
	s.Handle("", "namespaces/", func(w http.ResponseWriter, _ *http.Request) {
		writeText(w, http.StatusNotFound, "404: Page Not Found")
	})
	Put(s, VMs, "start", s.start)
	Put(s, VMs, "stop", s.stop)
	Put(s, VMs, "restart", s.restart)
	Put(s, VMs, "addvolume", s.addVMVolume)
	Put(s, VMs, "removevolume", s.removeVMVolume)
	Put(s, VMIs, "addvolume", s.addVMIVolume)
	Put(s, VMIs, "removevolume", s.removeVMIVolume)
	Put(s, VMIs, "pause", s.pause)
	Put(s, VMIs, "unpause", s.unpause)
	Put(s, VMIs, "softreboot", s.softReboot)
	Put(s, VMIs, "reset", s.reset)
	s.serveGuestAgent()
	s.serveExpansion(vmSchema)
}

// Put adds an action whose body is decoded into Options. An action that loses a race for a write is run again.
func Put[Options any](s *Server, resource, action string, run func(context.Context, client.ObjectKey, *Options) error) {
	success, volume := http.StatusAccepted, strings.HasSuffix(action, "volume")
	if resource == VMIs && !volume {
		success = http.StatusOK
	}
	if resource == VMIs || !volume { // KubeVirt's discovery omits these two.
		s.Advertise(metav1.APIResource{Name: resource + "/" + action, Namespaced: true})
	}
	s.Handle("", objectPath(resource, action), func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPut {
			writeText(w, http.StatusMethodNotAllowed, "405: Method Not Allowed")
			return
		}
		if accept := r.Header.Get("Accept"); accept != "" && !strings.Contains(accept, "*/*") {
			writeText(w, http.StatusNotAcceptable, "406: Not Acceptable\n\nAvailable representations: ")
			return
		}
		options := new(Options)
		if err := json.NewDecoder(r.Body).Decode(options); err != nil && !errors.Is(err, io.EOF) {
			host.WriteError(w, apierrors.NewBadRequest("Can not unmarshal Request body to struct, error: "+err.Error()))
			return
		}
		patience := wait.Backoff{Steps: 20, Duration: 5 * time.Millisecond, Jitter: 1}
		if err := retry.OnError(patience, lostRace, func() error { return run(r.Context(), objectKey(r), options) }); err != nil {
			host.WriteError(w, answer(err))
			return
		}
		w.WriteHeader(success)
	})
}

// RefusalError is an answer of KubeVirt's own. Any other error of an action is sent as a 500.
type RefusalError struct{ *apierrors.StatusError }

// Conflict is the 409 of an action on a resource, which KubeVirt names in the singular.
func Conflict(resource, name, format string, args ...any) error {
	return RefusalError{apierrors.NewConflict(v1.Resource(strings.TrimSuffix(resource, "s")), name, fmt.Errorf(format, args...))}
}

// BadRequest is the 400 of an action.
func BadRequest(format string, args ...any) error {
	return RefusalError{apierrors.NewBadRequest(fmt.Sprintf(format, args...))}
}

// VM returns the VM, or KubeVirt's 404.
func (s *Server) VM(ctx context.Context, key client.ObjectKey) (*virt.VM, error) {
	vm, err := s.Store.VM(ctx, key)
	if vm == nil && err == nil {
		err = RefusalError{apierrors.NewNotFound(v1.Resource("virtualmachine"), key.Name)}
	}
	return vm, err
}

// VMI returns the VMI, or KubeVirt's 404.
func (s *Server) VMI(ctx context.Context, key client.ObjectKey) (*virt.VMI, error) {
	vmi, err := s.Store.VMI(ctx, key)
	if vmi == nil && err == nil {
		err = RefusalError{apierrors.NewNotFound(v1.Resource("virtualmachineinstance"), key.Name)}
	}
	return vmi, err
}

func lostRace(err error) bool {
	_, refused := errors.AsType[RefusalError](err)
	return !refused && apierrors.IsConflict(err)
}

func answer(err error) *apierrors.StatusError {
	if refusal, ok := errors.AsType[RefusalError](err); ok {
		return refusal.StatusError
	}
	return apierrors.NewInternalError(err)
}

func objectPath(resource, action string) string {
	return "namespaces/{namespace}/" + resource + "/{name}/" + action
}

func objectKey(r *http.Request) client.ObjectKey {
	return client.ObjectKey{Namespace: r.PathValue("namespace"), Name: r.PathValue("name")}
}

func writeText(w http.ResponseWriter, code int, text string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(code)
	_, _ = io.WriteString(w, text) // It fails only when the client has left.
}
