package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"regexp"
	"strings"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

// Apply creates or updates objects by server-side apply, and returns the last. Text may hold several documents.
// Objects go to the test's namespace unless they name another. The test deletes cluster-scoped ones itself.
func (h *Harness) Apply(source any) Object {
	h.t.Helper()
	return h.eachObject(source, func(client dynamic.ResourceInterface, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		return client.Apply(h.t.Context(), object.GetName(), object, metav1.ApplyOptions{FieldManager: "harness", Force: true})
	})
}

// Create is [Harness.Apply] by plain creation, which fails if an object exists.
func (h *Harness) Create(source any) Object {
	h.t.Helper()
	return h.eachObject(source, func(client dynamic.ResourceInterface, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		return client.Create(h.t.Context(), object, metav1.CreateOptions{})
	})
}

type sendFunc func(dynamic.ResourceInterface, *unstructured.Unstructured) (*unstructured.Unstructured, error)

func (h *Harness) eachObject(source any, send sendFunc) Object {
	h.t.Helper()
	documents := []any{source}
	if text, ok := source.(string); ok {
		documents = nil
		for _, document := range regexp.MustCompile(`(?m)^---\s*$`).Split(h.Text(text), -1) {
			if strings.TrimSpace(document) != "" {
				documents = append(documents, document)
			}
		}
	}
	var last Object
	for _, document := range documents {
		object := &unstructured.Unstructured{}
		require.NoError(h.t, object.UnmarshalJSON(h.encode(document)))
		where := h
		if object.GetNamespace() != "" {
			where = h.In(object.GetNamespace())
		}
		last = h.object(send(where.Resource(Kind(object.GetAPIVersion()+"/"+object.GetKind())), object))
	}
	return last
}

// Get returns an object that must exist.
func (h *Harness) Get(kind Kind, name string) Object {
	h.t.Helper()
	return h.object(h.Resource(kind).Get(h.t.Context(), name, metav1.GetOptions{}))
}

// Find returns an object, or nil if there is none.
func (h *Harness) Find(kind Kind, name string) Object {
	h.t.Helper()
	found, err := h.Resource(kind).Get(h.t.Context(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return h.object(found, err)
}

// List returns the objects of a kind that match all the label selectors.
func (h *Harness) List(kind Kind, selectors ...string) []Object {
	h.t.Helper()
	list, err := h.Resource(kind).List(h.t.Context(), metav1.ListOptions{LabelSelector: strings.Join(selectors, ",")})
	require.NoError(h.t, err)
	var objects []Object
	for _, item := range list.Items {
		objects = append(objects, h.Parse(item.Object))
	}
	return objects
}

// Patch sends a JSON merge patch.
func (h *Harness) Patch(kind Kind, name string, patch any) Object {
	h.t.Helper()
	return h.object(h.Resource(kind).Patch(h.t.Context(), name, types.MergePatchType, h.encode(patch), metav1.PatchOptions{}))
}

// PatchStatus merges fields into an object's status, through the status subresource if the kind has one.
func (h *Harness) PatchStatus(kind Kind, name string, status any) Object {
	h.t.Helper()
	patch := Args{"status": h.Parse(status)}
	patched, err := h.Resource(kind).Patch(h.t.Context(), name, types.MergePatchType, h.encode(patch), metav1.PatchOptions{}, "status")
	if apierrors.IsNotFound(err) {
		return h.Patch(kind, name, patch)
	}
	return h.object(patched, err)
}

// Delete starts the deletion of an object that must exist. [Harness.WaitGone] waits for its end.
func (h *Harness) Delete(kind Kind, name string) {
	h.t.Helper()
	require.NoError(h.t, h.Resource(kind).Delete(h.t.Context(), name, metav1.DeleteOptions{}))
}

// WaitUntil polls until the object exists and the condition holds, and returns the object.
func (h *Harness) WaitUntil(kind Kind, name string, condition func(Object) bool) Object {
	h.t.Helper()
	return h.waitUntil(kind, name, "to meet the condition", func(o Object) bool { return o != nil && condition(o) })
}

// WaitFor polls until the object exists and has that value at the path, and returns the object.
func (h *Harness) WaitFor(kind Kind, name, path string, want any) Object {
	h.t.Helper()
	want = plain(h.t, want)
	return h.waitUntil(kind, name, fmt.Sprintf("to have %s = %#v", path, want), func(o Object) bool {
		return o != nil && reflect.DeepEqual(o.Get(path), want)
	})
}

// WaitGone polls until the object does not exist.
func (h *Harness) WaitGone(kind Kind, name string) {
	h.t.Helper()
	h.waitUntil(kind, name, "to go", func(o Object) bool { return o == nil })
}

func (h *Harness) waitUntil(kind Kind, name, what string, condition func(Object) bool) Object {
	h.t.Helper()
	var last Object
	if !poll(func() bool { last = h.Find(kind, name); return condition(last) }) {
		h.t.Fatalf("timed out waiting for %s %s %s. Last seen:\n%s", kind, name, what, last.YAML())
	}
	return last
}

// Request sends the administrator's request to any path, in which $NS is the test's namespace. body may be nil.
// It returns the status code and the reply, which is nil unless it is a JSON object.
func (h *Harness) Request(method, path string, body any) (int, Object) {
	h.t.Helper()
	var content []byte
	if body != nil {
		content = h.encode(body)
	}
	request, err := http.NewRequestWithContext(h.t.Context(), method, h.Config.Host+h.Text(path), bytes.NewReader(content))
	require.NoError(h.t, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := h.sandbox.http.Do(request)
	require.NoError(h.t, err)
	defer func() { _ = response.Body.Close() }()
	reply, err := io.ReadAll(response.Body)
	require.NoError(h.t, err)
	value, _ := decodeJSON(reply)
	return response.StatusCode, as[Args](value)
}

func (h *Harness) encode(source any) []byte {
	h.t.Helper()
	data, err := json.Marshal(h.Parse(source))
	require.NoError(h.t, err)
	return data
}

func (h *Harness) object(object *unstructured.Unstructured, err error) Object {
	h.t.Helper()
	require.NoError(h.t, err)
	return h.Parse(object.Object)
}
