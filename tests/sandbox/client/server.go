package client

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"reflect"
	"strings"
	"sync"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// Scheme holds the Go types that a Client knows. Add to it before the first request.
var Scheme = runtime.NewScheme()

func init() {
	groups := runtime.NewSchemeBuilder(
		corev1.AddToScheme, appsv1.AddToScheme, authorizationv1.AddToScheme,
		registrationv1.AddToScheme, storagev1.AddToScheme, apiextensionsv1.AddToScheme)
	utilruntime.Must(groups.AddToScheme(Scheme))
}

// KindOf returns the kind of an object, or of a list's items.
func KindOf(obj runtime.Object) (schema.GroupVersionKind, error) {
	kinds, _, err := Scheme.ObjectKinds(obj)
	if err != nil {
		return schema.GroupVersionKind{}, err
	}
	kind := kinds[0]
	if _, single := obj.(Object); !single {
		kind.Kind = strings.TrimSuffix(kind.Kind, "List")
	}
	return kind, nil
}

type server struct {
	config *rest.Config
	http   *http.Client
	plain  *rest.RESTClient
	// endpoints maps a form to its *endpoint.
	endpoints sync.Map
}

// form is a kind, as one of the two sorts of Go value.
type form struct {
	kind         schema.GroupVersionKind
	unstructured bool
}

type endpoint struct {
	form
	client   *rest.RESTClient
	resource metav1.APIResource
}

func newServer(config *rest.Config) (*server, error) {
	s := &server{config: rest.CopyConfig(config)}
	s.config.UserAgent = cmp.Or(config.UserAgent, rest.DefaultKubernetesUserAgent())
	var err error
	if s.http, err = rest.HTTPClientFor(s.config); err != nil {
		return nil, err
	}
	s.plain, err = rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(s.config), s.http)
	return s, err
}

// Request starts a GET of a path that names no object.
func (s *server) Request(path string) *rest.Request { return s.plain.Get().AbsPath(path) }

// Resource asks the API server how it serves a kind, and fails if it does not.
func (s *server) Resource(ctx context.Context, kind schema.GroupVersionKind) (metav1.APIResource, error) {
	var list metav1.APIResourceList
	text, err := s.Request(path.Join(apiPath(kind), kind.GroupVersion().String())).DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(text, &list)
	}
	if err != nil {
		// Not wrapped, or a missing group would pass for a missing object.
		return metav1.APIResource{}, fmt.Errorf("discovering %s: %s", kind, err.Error())
	}
	for _, resource := range list.APIResources {
		if resource.Kind == kind.Kind && !strings.Contains(resource.Name, "/") {
			return resource, nil
		}
	}
	return metav1.APIResource{}, fmt.Errorf("%s is not served", kind)
}

func (s *server) endpoint(ctx context.Context, obj runtime.Object) (*endpoint, error) {
	kind, err := KindOf(obj)
	if err != nil {
		return nil, err
	}
	_, unstructured := obj.(runtime.Unstructured)
	e := &endpoint{form: form{kind, unstructured}}
	if known, ok := s.endpoints.Load(e.form); ok {
		return known.(*endpoint), nil
	}
	if e.resource, err = s.Resource(ctx, kind); err != nil {
		return nil, err
	}
	config := dynamic.ConfigFor(s.config)
	config.APIPath, config.GroupVersion = apiPath(kind), new(kind.GroupVersion())
	if !unstructured {
		config.NegotiatedSerializer = serializer.NewCodecFactory(Scheme).WithoutConversion()
		// Protobuf costs both ends less, and only Kubernetes' own kinds have it.
		if strings.HasPrefix(reflect.TypeOf(obj).Elem().PkgPath(), "k8s.io/") {
			config.ContentType, config.AcceptContentTypes = runtime.ContentTypeProtobuf, ""
		}
	}
	if e.client, err = rest.RESTClientForConfigAndClient(config, s.http); err != nil {
		return nil, err
	}
	s.endpoints.Store(e.form, e)
	return e, nil
}

func (e *endpoint) request(verb, namespace string) *rest.Request {
	return e.client.Verb(verb).NamespaceIfScoped(namespace, e.resource.Namespaced && namespace != "").Resource(e.resource.Name)
}

func apiPath(kind schema.GroupVersionKind) string {
	if kind.Group == "" {
		return "/api"
	}
	return "/apis"
}
