// Package admit simulates KubeVirt's admission webhooks for VMs and VMIs.
package admit

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"virtgo.kubevirt/tests/sandbox/admission"
	"virtgo.kubevirt/tests/sandbox/host"
	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

type webhooks struct {
	*host.Host
	vmSchema *Schema
}

// Install adds the webhooks under KubeVirt's names.
func Install(h *host.Host, vmSchema *Schema) {
	w := webhooks{h, vmSchema}
	vms, vmis := []string{"virtualmachines"}, []string{"virtualmachineinstances"}
	create, update := []registrationv1.OperationType{registrationv1.Create}, []registrationv1.OperationType{registrationv1.Update}
	for _, webhook := range []host.Webhook{
		{Name: "virtualmachines-mutator", Resources: vms, Mutating: true, Handle: w.mutateVM},
		{Name: "virtualmachine-validator", Resources: vms, Handle: w.validateVM},
		{Name: "virtualmachineinstances-mutator", Resources: vmis, Mutating: true, Handle: w.mutateVMI},
		{Name: "virtualmachineinstances-create-validator", Resources: vmis, Operations: create, Handle: w.validateNewVMI},
		{Name: "virtualmachineinstances-update-validator", Resources: vmis, Operations: update, Handle: validateVMIUpdate},
	} {
		webhook.Name += ".kubevirt.io"
		webhook.Group, webhook.SkipSimulatorUpdates = "kubevirt.io", true
		h.Admit(webhook)
	}
}

// Causes collects what is wrong with an object.
type Causes []metav1.StatusCause

// Invalid adds a field whose value is wrong.
func (c *Causes) Invalid(field, format string, args ...any) {
	c.add(metav1.CauseTypeFieldValueInvalid, field, format, args...)
}

// Required adds a field that is missing.
func (c *Causes) Required(field, format string, args ...any) {
	c.add(metav1.CauseTypeFieldValueRequired, field, format, args...)
}

func (c *Causes) add(kind metav1.CauseType, field, format string, args ...any) {
	*c = append(*c, metav1.StatusCause{Type: kind, Field: field, Message: fmt.Sprintf(format, args...)})
}

// Response allows a request that has no causes, and refuses any other with 422.
func (c Causes) Response() admission.Response {
	if len(c) == 0 {
		return admission.Allowed()
	}
	var messages []string
	for _, cause := range c {
		messages = append(messages, cause.Message)
	}
	return admission.Response{AdmissionResponse: admissionv1.AdmissionResponse{Result: &metav1.Status{
		Code: http.StatusUnprocessableEntity, Reason: metav1.StatusReasonInvalid,
		Message: strings.Join(messages, ", "), Details: &metav1.StatusDetails{Causes: c},
	}}}
}

// BadRequest is the refusal that has no reason and no causes.
func BadRequest(err error) admission.Response {
	return admission.Errored(http.StatusBadRequest, err)
}

func decode(from runtime.RawExtension, obj virt.Object) error {
	raw := &unstructured.Unstructured{}
	if err := raw.UnmarshalJSON(from.Raw); err != nil {
		return err
	}
	return virt.Decode(raw, obj)
}

// replace answers with a patch that turns the request's object into wanted.
func replace(request admission.Request, wanted *unstructured.Unstructured) admission.Response {
	text, err := json.Marshal(wanted)
	if err != nil {
		return BadRequest(err)
	}
	return admission.PatchResponseFromRaw(request.Object.Raw, text)
}
