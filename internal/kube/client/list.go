package client

import (
	"context"
	"net/url"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"virtgo.kubevirt/internal/kube/object"
)

const pageSize = "500"

// Listing is the objects that matched a query at one moment.
type Listing struct {
	Items           []object.Object
	ResourceVersion string
}

// List reads every match, a page at a time.
func (c *Client) List(ctx context.Context, query object.Query) (Listing, error) {
	all, err := list[object.Object](ctx, c, query)
	for _, item := range all.Items {
		// Lists of built-in kinds leave these two out.
		item["apiVersion"], item["kind"] = query.APIVersion, query.Kind
	}
	return Listing{Items: all.Items, ResourceVersion: all.Metadata.ResourceVersion}, err
}

// ListAs is [Client.List] for very many objects: each page is decoded straight into T,
// so the fields that T lacks, such as specs and managedFields, take no memory.
func ListAs[T any](ctx context.Context, c *Client, query object.Query) ([]T, error) {
	all, err := list[T](ctx, c, query)
	return all.Items, err
}

type page[T any] struct {
	Metadata metav1.ListMeta `json:"metadata"`
	Kind     string          `json:"kind"`
	Items    []T             `json:"items"`
}

func list[T any](ctx context.Context, c *Client, query object.Query) (page[T], error) {
	if err := query.Validate(); err != nil {
		return page[T]{}, err
	}
	params := query.Params()
	params.Set("limit", pageSize)
	all, err := joinPages[T](ctx, c, query, params)
	if IsExpired(err) {
		// The pages outlasted the server's history; one large answer cannot.
		return joinPages[T](ctx, c, query, query.Params())
	}
	return all, err
}

func joinPages[T any](ctx context.Context, c *Client, query object.Query, params url.Values) (all page[T], err error) {
	call := Call{Step: "list " + query.String(), APIVersion: query.APIVersion}
	for {
		var next page[T]
		err := c.get(ctx, call, query.CollectionPath(query.Namespace), params, func(body []byte) error {
			// Any other JSON would pass for an empty list. A custom kind may name its list freely.
			if json.Unmarshal(body, &next) != nil || next.Kind == "" || next.Items == nil && next.Kind != query.Kind+"List" {
				return notKubernetes(body)
			}
			return nil
		})
		if err != nil {
			return page[T]{}, err
		}
		if all.Metadata, all.Items = next.Metadata, append(all.Items, next.Items...); next.Metadata.Continue == "" {
			return all, nil
		}
		params.Set("continue", next.Metadata.Continue)
	}
}
