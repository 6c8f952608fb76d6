package client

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

	"virtgo.kubevirt/internal/kube/object"
)

// Reply is the server's answer to a write. Its receipt is set after a failure too.
type Reply struct {
	Object object.Object
	Receipt
}

// Create posts a new object.
func (c *Client) Create(ctx context.Context, ref object.Ref, body object.Object, opts object.WriteOptions) (Reply, error) {
	return c.write(ctx, ref, write{"create", http.MethodPost, ref.CollectionPath(ref.Namespace), "application/json", body, writeParams(opts)}, opts.DryRun)
}

// Replace puts a whole object in place of the stored one.
func (c *Client) Replace(ctx context.Context, ref object.Ref, body object.Object, opts object.WriteOptions) (Reply, error) {
	return c.write(ctx, ref, write{"replace", http.MethodPut, writePath(ref, opts), "application/json", body, writeParams(opts)}, opts.DryRun)
}

// Patch changes an object. It is sent again after a lost reply, so a patch that
// must not apply twice has to carry the resourceVersion that it was computed from.
func (c *Client) Patch(ctx context.Context, ref object.Ref, patchType types.PatchType, body any, opts object.WriteOptions) (Reply, error) {
	return c.write(ctx, ref, write{"update", http.MethodPatch, writePath(ref, opts), string(patchType), body, writeParams(opts)}, opts.DryRun)
}

// Send makes the request that a write stands for.
func (c *Client) Send(ctx context.Context, ref object.Ref, write *object.Write, dryRun bool) (Reply, error) {
	opts := write.Options
	opts.DryRun = dryRun
	switch {
	case write.PatchType != "":
		return c.Patch(ctx, ref, write.PatchType, write.Body, opts)
	case write.Method == object.Replaced:
		return c.Replace(ctx, ref, write.Body, opts)
	default:
		return c.Create(ctx, ref, write.Body, opts)
	}
}

// Delete removes an object. A missing one is an error for which IsNotFound holds.
func (c *Client) Delete(ctx context.Context, ref object.Ref, opts metav1.DeleteOptions) (Reply, error) {
	return c.write(ctx, ref, write{"delete", http.MethodDelete, ref.Path(), "application/json", opts, nil}, len(opts.DryRun) > 0)
}

type write struct {
	verb, method, path, contentType string
	body                            any
	params                          url.Values
}

func (c *Client) write(ctx context.Context, ref object.Ref, w write, dryRun bool) (Reply, error) {
	if err := ref.Validate(); err != nil {
		return Reply{}, err
	}
	call := Call{Step: w.verb + " " + ref.String(), APIVersion: ref.APIVersion, Changes: !dryRun, creates: w.method == http.MethodPost}
	body, err := json.Marshal(w.body)
	if err != nil {
		return Reply{}, fmt.Errorf("cannot %s: %w", call.Step, err)
	}
	var reply Reply
	decode := func(answer []byte) (err error) {
		reply.Object, err = decodeObject(answer)
		return err
	}
	reply.Receipt, err = c.fetch(ctx, call, decode, func() *rest.Request {
		return c.request(w.method, w.path, w.params).SetHeader("Content-Type", w.contentType).Body(body)
	})
	return reply, err
}

func writePath(ref object.Ref, o object.WriteOptions) string {
	if o.Subresource == "" {
		return ref.Path()
	}
	return ref.Path() + "/" + o.Subresource
}

func writeParams(o object.WriteOptions) url.Values {
	params := url.Values{"fieldManager": {cmp.Or(o.FieldManager, FieldManager)}}
	if o.DryRun {
		params.Set("dryRun", metav1.DryRunAll)
	}
	if o.Force {
		params.Set("force", "true")
	}
	return params
}
