// Package client reads and writes typed and unstructured objects of any kind for the simulator.
//
// It follows controller-runtime's client. That one imports client-go's clientset and informers for
// every API group, which doubles what the tests have to compile and lint.
package client

import (
	"context"
	"encoding/json"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
)

// Object is a type in [Scheme], or an unstructured object that has its kind set.
type Object interface {
	metav1.Object
	runtime.Object
}

// ObjectList is a list of one kind of [Object].
type ObjectList interface {
	metav1.ListInterface
	runtime.Object
}

// ObjectKey names an object.
type ObjectKey = types.NamespacedName

// Reader is a [Client] or a [Cache].
type Reader interface {
	Get(ctx context.Context, key ObjectKey, obj Object) error
	List(ctx context.Context, list ObjectList, options ...Option) error
}

// Client talks to the API server. Each write reads the answer into the object.
type Client struct {
	*server
	cache   *Cache
	manager string
	status  bool
}

// New returns a Client that reads from the API server.
func New(config *rest.Config) (Client, error) {
	s, err := newServer(config)
	return Client{server: s}, err
}

// WithCache returns a Client that reads from the cache.
func WithCache(c Client, cache *Cache) Client {
	c.cache = cache
	return c
}

// WithFieldOwner returns a Client that writes as the named field manager.
func WithFieldOwner(c Client, manager string) Client {
	c.manager = manager
	return c
}

// Status returns a Client whose writes go to the status.
func (c Client) Status() Client {
	c.status = true
	return c
}

// Get reads one object.
func (c Client) Get(ctx context.Context, key ObjectKey, obj Object) error {
	if c.cache != nil {
		return c.cache.Get(ctx, key, obj)
	}
	e, err := c.endpoint(ctx, obj)
	if err != nil {
		return err
	}
	return receive(ctx, e.request("GET", key.Namespace).Name(key.Name), obj)
}

// List reads the objects that the options select.
func (c Client) List(ctx context.Context, list ObjectList, options ...Option) error {
	if c.cache != nil {
		return c.cache.List(ctx, list, options...)
	}
	request, err := c.collection(ctx, "GET", list, options)
	if err != nil {
		return err
	}
	return receive(ctx, request, list)
}

// Watch reports the selected objects as the server's cache has them, and then each change.
func (c Client) Watch(ctx context.Context, list ObjectList, options ...Option) (watch.Interface, error) {
	request, err := c.collection(ctx, "GET", list, options)
	if err != nil {
		return nil, err
	}
	return request.Param("watch", "true").Param("resourceVersion", "0").Watch(ctx)
}

// Create stores a new object.
func (c Client) Create(ctx context.Context, obj Object, options ...Option) error {
	request, err := c.write(ctx, "POST", obj, options)
	if err != nil {
		return err
	}
	return receive(ctx, request.Body(obj), obj)
}

// Post sends body to a subresource of obj, such as a pod's binding.
func (c Client) Post(ctx context.Context, obj Object, subresource string, body Object) error {
	request, err := c.write(ctx, "POST", obj, nil)
	if err != nil {
		return err
	}
	return request.Name(obj.GetName()).SubResource(subresource).Body(body).Do(ctx).Error()
}

// Update replaces an object.
func (c Client) Update(ctx context.Context, obj Object, options ...Option) error {
	request, err := c.write(ctx, "PUT", obj, options)
	if err != nil {
		return err
	}
	return receive(ctx, request.Body(obj), obj)
}

// Patch changes an object.
func (c Client) Patch(ctx context.Context, obj Object, patch Patch, options ...Option) error {
	data, err := patch.data(obj)
	if err != nil {
		return err
	}
	request, err := c.write(ctx, "PATCH", obj, options)
	if err != nil {
		return err
	}
	return receive(ctx, request.SetHeader("Content-Type", string(patch.kind)).Body(data), obj)
}

// Delete deletes an object.
func (c Client) Delete(ctx context.Context, obj Object, options ...Option) error {
	e, err := c.endpoint(ctx, obj)
	if err != nil {
		return err
	}
	given := gather(options)
	given.deletion.DryRun = given.dryRun
	body, err := json.Marshal(given.deletion)
	if err != nil {
		return err
	}
	return e.request("DELETE", obj.GetNamespace()).Name(obj.GetName()).
		SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).Do(ctx).Error()
}

// DeleteAllOf deletes the selected objects of obj's kind.
func (c Client) DeleteAllOf(ctx context.Context, obj Object, options ...Option) error {
	request, err := c.collection(ctx, "DELETE", obj, options)
	if err != nil {
		return err
	}
	return request.Do(ctx).Error()
}

func (c Client) collection(ctx context.Context, verb string, obj runtime.Object, options []Option) (*rest.Request, error) {
	e, err := c.endpoint(ctx, obj)
	if err != nil {
		return nil, err
	}
	given := gather(options)
	selection := &metav1.ListOptions{LabelSelector: given.labels.String(), FieldSelector: given.fields.String()}
	return e.request(verb, given.namespace).VersionedParams(selection, metav1.ParameterCodec), nil
}

func (c Client) write(ctx context.Context, verb string, obj Object, options []Option) (*rest.Request, error) {
	e, err := c.endpoint(ctx, obj)
	if err != nil {
		return nil, err
	}
	request := e.request(verb, obj.GetNamespace())
	if verb != "POST" {
		request.Name(obj.GetName())
	}
	if c.status {
		request.SubResource("status")
	}
	settings := &metav1.UpdateOptions{DryRun: gather(options).dryRun, FieldManager: c.manager}
	return request.VersionedParams(settings, metav1.ParameterCodec), nil
}

// receive replaces obj with the answer. Decoding alone would keep the fields that the answer lacks.
func receive(ctx context.Context, request *rest.Request, obj runtime.Object) error {
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return err
	}
	reflect.ValueOf(obj).Elem().SetZero()
	return result.Into(obj)
}

// ObjectKeyFromObject returns an object's name and namespace.
func ObjectKeyFromObject(obj Object) ObjectKey {
	return ObjectKey{Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

// IgnoreNotFound returns nil for a missing object, and any other error as it is.
func IgnoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// IgnoreAlreadyExists returns nil for a name that is taken, and any other error as it is.
func IgnoreAlreadyExists(err error) error {
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
