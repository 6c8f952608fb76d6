package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"virtgo.kubevirt/internal/object"
)

// Reply is the server's answer to a write. Its receipt is set after a failure too.
type Reply struct {
	Object object.Object
	Receipt
}

// WriteOptions adjust Create, Replace and Patch.
type WriteOptions struct {
	DryRun bool
	// Subresource is "status", or empty for the object itself.
	Subresource string
	// FieldManager replaces our own name as the owner of the written fields.
	FieldManager string
	// Force takes over other managers' fields in a server-side apply.
	Force bool
}

// Create posts a new object.
func (c *Client) Create(ctx context.Context, ref Ref, body object.Object, opts WriteOptions) (Reply, error) {
	return c.write(ctx, ref, write{"create", http.MethodPost, ref.path(ref.Namespace), "application/json", body, opts.params()}, opts.DryRun)
}

// Replace puts a whole object in place of the stored one.
func (c *Client) Replace(ctx context.Context, ref Ref, body object.Object, opts WriteOptions) (Reply, error) {
	return c.write(ctx, ref, write{"replace", http.MethodPut, opts.path(ref), "application/json", body, opts.params()}, opts.DryRun)
}

// Patch changes an object. It is sent again after a lost reply, so a patch that
// must not apply twice has to carry the resourceVersion that it was computed from.
func (c *Client) Patch(ctx context.Context, ref Ref, patchType types.PatchType, body any, opts WriteOptions) (Reply, error) {
	return c.write(ctx, ref, write{"update", http.MethodPatch, opts.path(ref), string(patchType), body, opts.params()}, opts.DryRun)
}

// Delete removes an object. A missing one is an error for which IsNotFound holds.
func (c *Client) Delete(ctx context.Context, ref Ref, opts metav1.DeleteOptions) (Reply, error) {
	return c.write(ctx, ref, write{"delete", http.MethodDelete, ref.objectPath(), "application/json", opts, nil}, len(opts.DryRun) > 0)
}

type write struct {
	verb, method, path, contentType string
	body                            any
	params                          url.Values
}

func (c *Client) write(ctx context.Context, ref Ref, w write, dryRun bool) (Reply, error) {
	if err := ref.Validate(); err != nil {
		return Reply{}, err
	}
	call := Call{Step: w.verb + " " + ref.String(), APIVersion: ref.APIVersion, Changes: !dryRun, creates: w.method == http.MethodPost}
	body, err := json.Marshal(w.body)
	if err != nil {
		return Reply{}, fmt.Errorf("cannot %s: %w", call.Step, err)
	}
	return c.fetch(ctx, call, func() *rest.Request {
		return c.request(w.method, w.path, w.params).SetHeader("Content-Type", w.contentType).Body(body)
	})
}

func (o WriteOptions) path(ref Ref) string {
	if o.Subresource == "" {
		return ref.objectPath()
	}
	return ref.objectPath() + "/" + o.Subresource
}

func (o WriteOptions) params() url.Values {
	params := url.Values{"fieldManager": {cmp.Or(o.FieldManager, FieldManager)}}
	if o.DryRun {
		params.Set("dryRun", metav1.DryRunAll)
	}
	if o.Force {
		params.Set("force", "true")
	}
	return params
}
