package cluster

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"

	"virtgo.kubevirt/internal/object"
)

const pageSize = "500"

// Get reads one object. A missing object is nil and no error; a missing API is an error.
func (c *Client) Get(ctx context.Context, ref Ref) (object.Object, error) {
	if err := ref.Validate(); err != nil {
		return nil, err
	}
	found, err := c.read(ctx, Call{Step: "read " + ref.String(), APIVersion: ref.APIVersion}, ref.objectPath(), nil)
	if IsNotFound(err) {
		return nil, nil //nolint:nilnil // a nil Object is a missing one
	}
	return found, err
}

// Listing is the objects that matched a query at one moment.
type Listing struct {
	Items           []object.Object
	ResourceVersion string
}

// List reads every match, a page at a time.
func (c *Client) List(ctx context.Context, query Query) (Listing, error) {
	if err := query.Validate(); err != nil {
		return Listing{}, err
	}
	params := query.params()
	params.Set("limit", pageSize)
	listing, err := c.listPages(ctx, query, params)
	if IsExpired(err) {
		// The pages outlasted the server's history; one large answer cannot.
		return c.listPages(ctx, query, query.params())
	}
	return listing, err
}

// Find reads every match with the cheapest request: a GET, which also needs the
// fewest rights, when the query names one object.
func (c *Client) Find(ctx context.Context, query Query) ([]object.Object, error) {
	ref, single := query.Single()
	if !single {
		listing, err := c.List(ctx, query)
		return listing.Items, err
	}
	found, err := c.Get(ctx, ref)
	if found == nil {
		return nil, err
	}
	return []object.Object{found}, nil
}

func (c *Client) listPages(ctx context.Context, query Query, params url.Values) (Listing, error) {
	call := Call{Step: "list " + query.String(), APIVersion: query.APIVersion}
	var listing Listing
	for {
		page, err := c.read(ctx, call, query.path(query.Namespace), params)
		if err != nil {
			return Listing{}, err
		}
		for _, item := range page.Items("items") {
			// Lists of built-in kinds leave these two out.
			item["apiVersion"], item["kind"] = query.APIVersion, query.Kind
			listing.Items = append(listing.Items, item)
		}
		listing.ResourceVersion = page.ResourceVersion()
		next := page.String("metadata", "continue")
		if next == "" {
			return listing, nil
		}
		params.Set("continue", next)
	}
}

func (q Query) params() url.Values {
	params := url.Values{}
	fieldSelector := q.FieldSelector
	if q.Name != "" {
		fieldSelector = joinSelectors(fields.OneTermEqualSelector("metadata.name", q.Name).String(), fieldSelector)
	}
	if fieldSelector != "" {
		params.Set("fieldSelector", fieldSelector)
	}
	if q.LabelSelector != "" {
		params.Set("labelSelector", q.LabelSelector)
	}
	return params
}

func (c *Client) read(ctx context.Context, call Call, path string, params url.Values) (object.Object, error) {
	reply, err := c.fetch(ctx, call, func() *rest.Request { return c.request(http.MethodGet, path, params) })
	for _, warning := range reply.Warnings {
		c.warn(warning)
	}
	return reply.Object, err
}

func (c *Client) request(method, path string, params url.Values) *rest.Request {
	request := c.rest.Verb(method).AbsPath(path).MaxRetries(0)
	for key := range params {
		request.Param(key, params.Get(key))
	}
	return request
}

// fetch sends a request whose answer is one object.
func (c *Client) fetch(ctx context.Context, call Call, build func() *rest.Request) (Reply, error) {
	var answer object.Object
	receipt, err := c.Do(ctx, call, func(ctx context.Context) error {
		result := build().Do(ctx)
		if err := result.Error(); err != nil {
			return err
		}
		body, _ := result.Raw()
		var err error
		answer, err = decodeObject(body)
		return err
	})
	return Reply{Object: answer, Receipt: receipt}, err
}

func decodeObject(body []byte) (object.Object, error) {
	var decoded map[string]any
	if json.Unmarshal(body, &decoded) == nil && decoded["kind"] != nil {
		return decoded, nil
	}
	if strings.HasPrefix(strings.TrimSpace(string(body)), "<") {
		return nil, fmt.Errorf("%w: it is an HTML page", errNotKubernetes)
	}
	return nil, errNotKubernetes
}
