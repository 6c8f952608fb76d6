package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"

	"virtgo.kubevirt/internal/kube/object"
)

// Get reads one object. A missing object is nil and no error; a missing API is an error.
func (c *Client) Get(ctx context.Context, ref object.Ref) (object.Object, error) {
	if err := ref.Validate(); err != nil {
		return nil, err
	}
	found, err := c.read(ctx, Call{Step: "read " + ref.String(), APIVersion: ref.APIVersion}, ref.Path(), nil)
	if IsNotFound(err) {
		return nil, nil //nolint:nilnil // a nil Object is a missing one
	}
	if found != nil && c.OnRead != nil {
		c.OnRead(found)
	}
	return found, err
}

// Find reads every match with the cheapest request: a GET, which also needs the
// fewest permissions, when the query names one object.
func (c *Client) Find(ctx context.Context, query object.Query) ([]object.Object, error) {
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

// ReadJSON reads a path whose answer need not be a Kubernetes object, such as a subresource of an aggregated API.
func (c *Client) ReadJSON(ctx context.Context, call Call, path string) (answer object.Object, err error) {
	err = c.get(ctx, call, path, nil, func(body []byte) error {
		if json.Unmarshal(body, &answer) != nil {
			return notKubernetes(body)
		}
		return nil
	})
	return answer, err
}

// Ask puts an object to a path that answers with another and changes nothing.
func (c *Client) Ask(ctx context.Context, call Call, path string, question object.Object) (answer object.Object, err error) {
	body, err := json.Marshal(question)
	if err != nil {
		return nil, fmt.Errorf("cannot %s: %w", call.Step, err)
	}
	decode := func(body []byte) (err error) {
		answer, err = decodeObject(body)
		return err
	}
	_, err = c.fetch(ctx, call, decode, func() *rest.Request {
		return c.request(http.MethodPut, path, nil).SetHeader("Content-Type", "application/json").SetHeader("Accept", "application/json, */*").Body(body)
	})
	return answer, err
}

func (c *Client) read(ctx context.Context, call Call, path string, params url.Values) (answer object.Object, err error) {
	err = c.get(ctx, call, path, params, func(body []byte) (err error) {
		answer, err = decodeObject(body)
		return err
	})
	return answer, err
}

func (c *Client) get(ctx context.Context, call Call, path string, params url.Values, decode func(body []byte) error) error {
	receipt, err := c.fetch(ctx, call, decode, func() *rest.Request {
		// Some aggregated APIs answer 406 to application/json alone.
		return c.request(http.MethodGet, path, params).SetHeader("Accept", "application/json, */*")
	})
	for _, warning := range receipt.Warnings {
		c.warn(warning)
	}
	return err
}

func (c *Client) request(method, path string, params url.Values) *rest.Request {
	request := c.rest.Verb(method).AbsPath(path).MaxRetries(0)
	for key := range params {
		request.Param(key, params.Get(key))
	}
	return request
}

func (c *Client) fetch(ctx context.Context, call Call, decode func(body []byte) error, build func() *rest.Request) (Receipt, error) {
	return c.Do(ctx, call, func(ctx context.Context) error {
		result := build().Do(ctx)
		if err := result.Error(); err != nil {
			return err
		}
		body, _ := result.Raw()
		return decode(body)
	})
}

func decodeObject(body []byte) (object.Object, error) {
	var decoded map[string]any
	if json.Unmarshal(body, &decoded) == nil && decoded["kind"] != nil {
		return decoded, nil
	}
	return nil, notKubernetes(body)
}

func notKubernetes(body []byte) error {
	if strings.HasPrefix(strings.TrimSpace(string(body)), "<") {
		return fmt.Errorf("%w: it is an HTML page", errNotKubernetes)
	}
	return errNotKubernetes
}
