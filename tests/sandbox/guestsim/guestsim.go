// Package guestsim simulates what a guest shows of itself: its serial console, the log of that, its screen, and
// the agent's report on access credentials. No guest exists, so all of it is made up.
package guestsim

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	v1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/host"
	"virtgo.kubevirt/tests/sandbox/reconcile"
	"virtgo.kubevirt/tests/sandbox/virtsim/actions"
	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

// Annotations that steer a guest. They are read from its VM first, then from the VMI.
const (
	// ConsoleLog is what the guest has printed.
	ConsoleLog = "sandbox.virtgo.kubevirt/console-log"
	// CredentialsError is why the agent cannot write the access credentials.
	CredentialsError = "sandbox.virtgo.kubevirt/credentials-error"
)

type simulator struct {
	*actions.Server
	host *host.Host
	// consoles holds the one connection of each VMI, by its UID.
	consoles sync.Map
}

// Install adds the subresources, the kubelet's logs, and the controller of the credentials' condition.
func Install(_ context.Context, h *host.Host) error {
	s := &simulator{Server: actions.NewServer(h), host: h}
	const vmi = "namespaces/{namespace}/" + actions.VMIs + "/{name}/"
	s.Handle(http.MethodGet, vmi+"console", s.serveConsole)
	s.Handle(http.MethodGet, vmi+"vnc/screenshot", s.serveScreenshot)
	h.Kubelet.HandleFunc("GET /containerLogs/{namespace}/{name}/{container}", s.serveLog)
	return h.Control("access-credentials", func(b *reconcile.Builder) {
		b.For(host.Object(v1.VirtualMachineInstanceGroupVersionKind))
	}, s.reportCredentials)
}

func keyOf(r *http.Request) client.ObjectKey {
	return client.ObjectKey{Namespace: r.PathValue("namespace"), Name: r.PathValue("name")}
}

func (s *simulator) knob(ctx context.Context, vmi *virt.VMI, name string) string {
	if vm, _ := s.Store.VM(ctx, client.ObjectKeyFromObject(vmi)); vm != nil {
		return cmp.Or(vm.Annotations[name], vmi.Annotations[name])
	}
	return vmi.Annotations[name]
}

// serveLog gives whole lines only, as KubeVirt's tail does. Other containers have printed nothing.
func (s *simulator) serveLog(w http.ResponseWriter, r *http.Request) {
	var pod corev1.Pod
	if err := s.host.Live.Get(r.Context(), keyOf(r), &pod); err != nil {
		http.NotFound(w, r)
		return
	}
	if pod.Status.Phase == corev1.PodPending {
		http.Error(w, fmt.Sprintf("container %q in pod %q is waiting to start", r.PathValue("container"), pod.Name), http.StatusBadRequest)
		return
	}
	vmi, _ := s.Store.VMI(r.Context(), client.ObjectKey{Namespace: pod.Namespace, Name: pod.Annotations[v1.DomainAnnotation]})
	if vmi == nil || r.PathValue("container") != "guest-console-log" {
		return
	}
	printed := cmp.Or(s.knob(r.Context(), vmi, ConsoleLog),
		"[    0.000000] Linux version 6.11.4\r\n[\x1b[0;32m  OK  \x1b[0m] Reached target Multi-User System.\r\n"+vmi.Name+" login: ")
	lines := slices.Collect(strings.Lines(printed[:strings.LastIndex(printed, "\n")+1]))
	if count, err := strconv.Atoi(r.FormValue("tailLines")); err == nil {
		lines = lines[max(0, len(lines)-count):]
	}
	fmt.Fprint(w, strings.Join(lines, ""))
}

func (s *simulator) serveScreenshot(w http.ResponseWriter, r *http.Request) {
	switch vmi, err := s.VMI(r.Context(), keyOf(r)); {
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	case !ptr.Deref(vmi.Spec.Domain.Devices.AutoattachGraphicsDevice, true):
		http.Error(w, "No graphics devices are present.", http.StatusInternalServerError)
	case !vmi.IsRunning():
		http.Error(w, "VMI is not running", http.StatusInternalServerError)
	default:
		w.Header().Set("Content-Type", "image/png")
		_ = png.Encode(w, image.NewGray(image.Rect(0, 0, 640, 480))) // It fails only when the client has left.
	}
}

// reportCredentials sets a condition that, like KubeVirt's, does not change when a Secret does.
func (s *simulator) reportCredentials(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	raw, vmi := host.Object(v1.VirtualMachineInstanceGroupVersionKind), &virt.VMI{}
	if err := s.host.Client.Get(ctx, request.NamespacedName, raw); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if _, has, _ := unstructured.NestedFieldNoCopy(raw.Object, "spec", "accessCredentials"); !has {
		return reconcile.Result{}, nil
	}
	if err := virt.Decode(raw, vmi); err != nil || !vmi.IsRunning() || !slices.ContainsFunc(vmi.Spec.AccessCredentials, byAgent) {
		return reconcile.Result{}, err
	}
	fault := "Guest agent is offline"
	if vmi.Is(v1.VirtualMachineInstanceAgentConnected) {
		fault = s.knob(ctx, vmi, CredentialsError)
	}
	status := corev1.ConditionFalse
	if fault == "" {
		status = corev1.ConditionTrue
	}
	const synchronized = v1.VirtualMachineInstanceAccessCredentialsSynchronized
	if vmi.Condition(synchronized).Message != fault {
		vmi.RemoveCondition(synchronized)
	}
	vmi.SetCondition(synchronized, status, "", fault)
	return reconcile.Result{}, client.IgnoreNotFound(s.Store.Update(ctx, vmi))
}

func byAgent(entry v1.AccessCredential) bool {
	return entry.UserPassword != nil || entry.SSHPublicKey != nil && entry.SSHPublicKey.PropagationMethod.QemuGuestAgent != nil
}
