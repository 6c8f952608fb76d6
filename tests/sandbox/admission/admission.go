// Package admission serves the API server's calls to a webhook.
package admission

import (
	"context"
	"encoding/json"
	"net/http"

	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Request is a write that is under way.
type Request struct{ admissionv1.AdmissionRequest }

// Response is the verdict on it.
type Response struct{ admissionv1.AdmissionResponse }

// HandlerFunc is a webhook.
type HandlerFunc func(context.Context, Request) Response

func (handle HandlerFunc) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, "the body is no AdmissionReview", http.StatusBadRequest)
		return
	}
	response := handle(r.Context(), Request{*review.Request}).AdmissionResponse
	response.UID = review.Request.UID
	w.Header().Set("Content-Type", "application/json")
	// It fails only when the API server has left.
	_ = json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: &response})
}

// Allowed lets the write pass as it is.
func Allowed() Response { return Response{admissionv1.AdmissionResponse{Allowed: true}} }

// Errored refuses the write.
func Errored(code int32, err error) Response {
	return Response{admissionv1.AdmissionResponse{Result: &metav1.Status{Code: code, Message: err.Error()}}}
}

// PatchResponseFromRaw lets the write pass with the object wanted in place of the original. Both are JSON.
func PatchResponseFromRaw(original, wanted []byte) Response {
	operations, err := jsonpatch.CreatePatch(original, wanted)
	if err != nil {
		return Errored(http.StatusInternalServerError, err)
	}
	if len(operations) == 0 {
		return Allowed()
	}
	patch, err := json.Marshal(operations)
	if err != nil {
		return Errored(http.StatusInternalServerError, err)
	}
	return Response{admissionv1.AdmissionResponse{Allowed: true, Patch: patch, PatchType: new(admissionv1.PatchTypeJSONPatch)}}
}

// WithWarnings adds what the client is told beside the verdict.
func (r Response) WithWarnings(warnings ...string) Response {
	r.Warnings = append(r.Warnings, warnings...)
	return r
}
