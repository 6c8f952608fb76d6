package cluster

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
)

// ListAs is [Client.List] for very many objects: each page is decoded straight into T,
// so the fields that T lacks, such as specs and managedFields, take no memory.
func ListAs[T any](ctx context.Context, c *Client, query Query) ([]T, error) {
	if err := query.Validate(); err != nil {
		return nil, err
	}
	params := query.params()
	params.Set("limit", pageSize)
	items, err := listPagesAs[T](ctx, c, query, params)
	if IsExpired(err) {
		return listPagesAs[T](ctx, c, query, query.params())
	}
	return items, err
}

type pageOf[T any] struct {
	Metadata struct {
		Continue string `json:"continue"`
	} `json:"metadata"`
	Kind  string `json:"kind"`
	Items []T    `json:"items"`
}

func listPagesAs[T any](ctx context.Context, c *Client, query Query, params url.Values) ([]T, error) {
	call := Call{Step: "list " + query.String(), APIVersion: query.APIVersion}
	var items []T
	for {
		var page pageOf[T]
		receipt, err := c.Do(ctx, call, func(ctx context.Context) error {
			result := c.request(http.MethodGet, query.path(query.Namespace), params).Do(ctx)
			if err := result.Error(); err != nil {
				return err
			}
			body, _ := result.Raw()
			// Any other JSON would pass for an empty list.
			if json.Unmarshal(body, &page) != nil || page.Kind != query.Kind+"List" {
				return errNotKubernetes
			}
			return nil
		})
		for _, warning := range receipt.Warnings {
			c.warn(warning)
		}
		if err != nil {
			return nil, err
		}
		if items = append(items, page.Items...); page.Metadata.Continue == "" {
			return items, nil
		}
		params.Set("continue", page.Metadata.Continue)
	}
}
