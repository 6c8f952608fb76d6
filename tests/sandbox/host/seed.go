package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"virtgo.kubevirt/tests/sandbox/client"
)

// Seed adds objects that are created in this order before webhooks and controllers
// start. One that exists is left as it is. The status of an unstructured one is written too.
func (h *Host) Seed(objects ...client.Object) {
	h.seeds = append(h.seeds, objects...)
}

// SeedYAML is Seed for a stream of YAML documents.
func (h *Host) SeedYAML(text string) error {
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(text))
	for {
		obj := &unstructured.Unstructured{}
		if err := decoder.Decode(obj); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading seed objects: %w", err)
		}
		if len(obj.Object) > 0 {
			h.Seed(obj)
		}
	}
}

func (h *Host) createSeeds(ctx context.Context) error {
	for _, seed := range h.seeds {
		if err := client.IgnoreAlreadyExists(h.createSeed(ctx, seed)); err != nil {
			return fmt.Errorf("seeding %s: %w", seed.GetName(), err)
		}
	}
	return nil
}

func (h *Host) createSeed(ctx context.Context, seed client.Object) error {
	obj, ok := seed.(*unstructured.Unstructured)
	if !ok || obj.Object["status"] == nil {
		return h.Live.Create(ctx, seed)
	}
	status := obj.Object["status"]
	if err := h.Live.Create(ctx, obj); err != nil {
		return err
	}
	obj.Object["status"] = status
	// A kind without a status subresource took its status at creation.
	return client.IgnoreNotFound(h.Live.Status().Update(ctx, obj))
}
