package client

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"
)

// Cache reads from informers. Each starts when its kind is first asked for.
type Cache struct {
	server *server
	stop   <-chan struct{}

	mutex     sync.Mutex
	informers map[form]*informer
}

type informer struct {
	cache.SharedIndexInformer
	*endpoint
}

// NewCache returns a Cache whose informers run until ctx ends.
func NewCache(ctx context.Context, c Client) *Cache {
	return &Cache{server: c.server, stop: ctx.Done(), informers: map[form]*informer{}}
}

// Informer returns the informer of obj's kind, which may still be filling.
func (c *Cache) Informer(ctx context.Context, obj Object) (cache.SharedIndexInformer, error) {
	return c.informer(ctx, obj)
}

// IndexField lets [MatchingFields] select a kind, within a namespace, by the values that the function finds.
func (c *Cache) IndexField(ctx context.Context, obj Object, field string, values func(Object) []string) error {
	i, err := c.informer(ctx, obj)
	if err != nil {
		return err
	}
	return i.AddIndexers(cache.Indexers{field: func(item any) (keys []string, _ error) {
		for _, value := range values(item.(Object)) {
			keys = append(keys, item.(Object).GetNamespace()+"/"+value)
		}
		return keys, nil
	}})
}

// Await returns when every informer so far is filled, or gives up.
func (c *Cache) Await(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	c.mutex.Lock()
	started := slices.Collect(maps.Values(c.informers))
	c.mutex.Unlock()
	for _, i := range started {
		if err := i.await(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Get copies one object.
func (c *Cache) Get(ctx context.Context, key ObjectKey, obj Object) error {
	i, err := c.filled(ctx, obj)
	if err != nil {
		return err
	}
	if !i.resource.Namespaced {
		key.Namespace = ""
	}
	item, found, err := i.GetIndexer().GetByKey(cache.NamespacedNameAsObjectName(key).String())
	if err != nil {
		return err
	}
	if !found {
		return apierrors.NewNotFound(schema.GroupResource{Group: i.kind.Group, Resource: i.kind.Kind}, key.Name)
	}
	reflect.ValueOf(obj).Elem().Set(reflect.ValueOf(item.(Object).DeepCopyObject()).Elem())
	return nil
}

// List copies the objects that the options select.
func (c *Cache) List(ctx context.Context, list ObjectList, options ...Option) error {
	i, err := c.filled(ctx, list)
	if err != nil {
		return err
	}
	given := gather(options)
	items, err := i.candidates(given)
	if err != nil {
		return err
	}
	var selected []runtime.Object
	for _, item := range items {
		switch obj := item.(Object); {
		case !given.labels.Matches(labels.Set(obj.GetLabels())):
		case given.shared:
			selected = append(selected, obj)
		default:
			selected = append(selected, obj.DeepCopyObject())
		}
	}
	return meta.SetList(list, selected)
}

func (c *Cache) filled(ctx context.Context, obj runtime.Object) (*informer, error) {
	i, err := c.informer(ctx, obj)
	if err != nil {
		return nil, err
	}
	return i, i.await(ctx)
}

func (c *Cache) informer(ctx context.Context, obj runtime.Object) (*informer, error) {
	e, err := c.server.endpoint(ctx, obj)
	if err != nil {
		return nil, err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if i, ok := c.informers[e.form]; ok {
		return i, nil
	}
	var example runtime.Object = &unstructured.Unstructured{}
	if !e.unstructured {
		if example, err = Scheme.New(e.kind); err != nil {
			return nil, err
		}
	}
	source := cache.NewListWatchFromClient(e.client, e.resource.Name, "", fields.Everything())
	if e.unstructured {
		// Left to itself, the decoder makes one object of the whole list.
		source.ListWithContextFunc = func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list := &unstructured.UnstructuredList{}
			return list, receive(ctx, e.request("GET", "").VersionedParams(&options, metav1.ParameterCodec), list)
		}
	}
	i := &informer{cache.NewSharedIndexInformer(source, example, 0, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}), e}
	err = i.SetTransform(func(item any) (any, error) {
		if obj, ok := item.(Object); ok {
			obj.SetManagedFields(nil)
			obj.GetObjectKind().SetGroupVersionKind(e.kind)
		}
		return item, nil
	})
	if err != nil {
		return nil, err
	}
	c.informers[e.form] = i
	go i.Run(c.stop)
	return i, nil
}

func (i *informer) await(ctx context.Context) error {
	select {
	case <-i.HasSyncedChecker().Done():
		return nil
	case <-ctx.Done():
		return fmt.Errorf("filling the cache of %s: %w", i.resource.Name, ctx.Err())
	}
}

func (i *informer) candidates(given settings) ([]any, error) {
	if len(given.fields) > 1 || len(given.fields) == 1 && given.namespace == "" {
		return nil, errors.New("the cache selects by one field, in one namespace")
	}
	for field, value := range given.fields {
		return i.GetIndexer().ByIndex(field, given.namespace+"/"+value)
	}
	if given.namespace != "" {
		return i.GetIndexer().ByIndex(cache.NamespaceIndex, given.namespace)
	}
	return i.GetIndexer().List(), nil
}
