package host

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	serviceName      = "sandbox-simulator"
	serviceNamespace = "kube-system"

	// AggregatorUser is the name in the certificate with which the API server forwards requests.
	AggregatorUser = "sandbox-aggregator"
)

// API is an aggregated API group. The API server authenticates and authorises each
// request, and names the user in the headers X-Remote-User and X-Remote-Group.
type API struct {
	mux       *http.ServeMux
	group     string
	versions  []string
	resources []metav1.APIResource
}

// API returns the aggregated group of that name. The first call sets its versions, preferred first.
func (h *Host) API(group string, versions ...string) *API {
	if api, ok := h.apis[group]; ok {
		return api
	}
	api := &API{mux: h.mux, group: group, versions: versions}
	h.apis[group] = api
	for _, version := range versions {
		h.mux.HandleFunc("GET /apis/"+group+"/"+version, func(w http.ResponseWriter, _ *http.Request) {
			WriteJSON(w, http.StatusOK, metav1.APIResourceList{
				TypeMeta:     metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"},
				GroupVersion: group + "/" + version,
				APIResources: api.resources,
			})
		})
	}
	return api
}

// Handle serves a path in every version of the group. The path is an http.ServeMux
// pattern, such as "namespaces/{namespace}/virtualmachines/{name}/start".
func (a *API) Handle(method, path string, handler http.HandlerFunc) {
	for _, version := range a.versions {
		a.mux.HandleFunc(method+" /apis/"+a.group+"/"+version+"/"+path, func(w http.ResponseWriter, r *http.Request) {
			if peers := r.TLS.PeerCertificates; len(peers) == 0 || peers[0].Subject.CommonName != AggregatorUser {
				http.Error(w, "only the API server may call this", http.StatusUnauthorized)
				return
			}
			handler(w, r)
		})
	}
}

// Advertise lists resources in the group's discovery document.
func (a *API) Advertise(resources ...metav1.APIResource) {
	a.resources = append(a.resources, resources...)
}

// WriteJSON answers a request with a JSON body.
func WriteJSON(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // It fails only when the client has left.
}

// WriteError answers a request with a Status: the error's own, or else a 500.
func WriteError(w http.ResponseWriter, err error) {
	var known *apierrors.StatusError
	if !errors.As(err, &known) {
		known = apierrors.NewInternalError(err)
	}
	status := known.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	WriteJSON(w, int(status.Code), status)
}

func (h *Host) registerAPIs(ctx context.Context, port int) error {
	// Endpoints may not hold a loopback address; an external name may.
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: serviceName, Namespace: serviceNamespace},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "127.0.0.1"},
	}
	if err := h.Live.Create(ctx, service); err != nil {
		return fmt.Errorf("creating the simulator's Service: %w", err)
	}
	for _, api := range h.apis {
		for rank, version := range api.versions {
			registration := Object(schema.GroupVersionKind{Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService"})
			registration.SetName(version + "." + api.group)
			registration.Object["spec"] = map[string]any{
				"group": api.group, "version": version, "caBundle": h.CA.Cert,
				"groupPriorityMinimum": 1000, "versionPriority": 15 - rank,
				"service": map[string]any{"name": serviceName, "namespace": serviceNamespace, "port": port},
			}
			if err := h.Live.Create(ctx, registration); err != nil {
				return fmt.Errorf("registering %s: %w", registration.GetName(), err)
			}
		}
	}
	return nil
}

// AwaitAPIs returns when the API server forwards to every aggregated API and lists it in discovery.
func (h *Host) AwaitAPIs(ctx context.Context) error {
	return Await(ctx, func(ctx context.Context) error {
		for _, api := range h.apis {
			for _, version := range api.versions {
				if err := h.Live.Request("/apis/" + api.group + "/" + version).Do(ctx).Error(); err != nil {
					return fmt.Errorf("%s/%s is not served: %w", api.group, version, err)
				}
			}
		}
		listing, err := h.Live.Request("/apis").
			SetHeader("Accept", "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList").DoRaw(ctx)
		if bytes.Contains(listing, []byte(`"freshness":"Stale"`)) {
			return errors.New("discovery is stale")
		}
		return err
	})
}
