package actions

import (
	"context"
	"io"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"virtgo.kubevirt/tests/sandbox/host"
	"virtgo.kubevirt/tests/sandbox/virtsim/admit"
	"virtgo.kubevirt/tests/sandbox/virtsim/instancetype"
	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

func (s *Server) serveExpansion(vmSchema *admit.Schema) {
	s.Advertise(
		metav1.APIResource{Name: VMs + "/expand-spec", Namespaced: true},
		metav1.APIResource{Name: "expand-vm-spec", Namespaced: true},
	)
	serve := func(method, path string, read func(*http.Request) (*virt.VM, error)) {
		s.Handle(method, path, func(w http.ResponseWriter, r *http.Request) {
			vm, err := read(r)
			var expanded *unstructured.Unstructured
			if err == nil {
				expanded, err = s.expand(r.Context(), vm)
			}
			if err != nil {
				host.WriteError(w, answer(err))
				return
			}
			host.WriteJSON(w, http.StatusOK, expanded)
		})
	}
	serve(http.MethodGet, objectPath(VMs, "expand-spec"), func(r *http.Request) (*virt.VM, error) { return s.VM(r.Context(), objectKey(r)) })
	serve(http.MethodPut, "namespaces/{namespace}/expand-vm-spec", func(r *http.Request) (*virt.VM, error) { return readVM(r, vmSchema) })
}

func readVM(r *http.Request, vmSchema *admit.Schema) (*virt.VM, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	raw, vm := &unstructured.Unstructured{}, &virt.VM{}
	if err := raw.UnmarshalJSON(body); err != nil {
		return nil, BadRequest("Can not unmarshal Request body to struct, error: %v", err)
	}
	if causes := vmSchema.Check(raw.Object); causes != nil {
		invalid := apierrors.NewBadRequest("Object is not a valid VirtualMachine")
		invalid.ErrStatus.Details = &metav1.StatusDetails{Causes: causes}
		return nil, RefusalError{invalid}
	}
	if err := virt.Decode(raw, vm); err != nil {
		return nil, BadRequest("Can not unmarshal Request body to struct, error: %v", err)
	}
	vm.Namespace = r.PathValue("namespace")
	return vm, nil
}

// expand returns a VM that has neither instancetype nor preference as it is, without defaults.
func (s *Server) expand(ctx context.Context, vm *virt.VM) (*unstructured.Unstructured, error) {
	if vm.Spec.Instancetype != nil || vm.Spec.Preference != nil {
		spec, err := instancetype.Expand(ctx, s.host, vm)
		if err != nil {
			return nil, err
		}
		virt.DefaultInstance(spec)
		vm.Spec.Template.Spec, vm.Spec.Instancetype, vm.Spec.Preference = *spec, nil, nil
	}
	return virt.Encode(vm)
}
