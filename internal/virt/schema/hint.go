package schema

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"virtgo.kubevirt/internal/virt"
)

// Hint returns advice on a field of this kind that the cluster called unknown, or "" if there is none. The path
// is as the cluster gives it: spec.template.spec.domain.devices.disks[0].bootorder.
func (k Kind) Hint(path string) string {
	hint, _ := k.Advise(path)
	return hint
}

// Advise is Hint, with the paths at which the hint says that the field belongs, if it says so.
func (k Kind) Advise(path string) (hint string, homes []string) {
	if needs := virt.Needs(path); needs != "" {
		return needs, nil
	}
	steps := strings.Split(strings.TrimPrefix(path, "."), ".")
	name := steps[len(steps)-1]
	ancestors := []place{{schema: definition(string(k))}}
	for _, step := range steps[:len(steps)-1] {
		key, _, _ := strings.Cut(step, "[")
		last := ancestors[len(ancestors)-1]
		ancestors = append(ancestors, place{last.schema.field(key).resolved().element(), last.child(step)})
	}
	parent := ancestors[len(ancestors)-1].schema
	if parent == nil || parent.Properties == nil {
		return "", nil
	}
	if parent.Properties[name] != nil {
		return "KubeVirt v1.6 has this field, so the cluster runs a version that lacks it", nil
	}

	// A slip of one letter is likelier than a wrong place, and a wrong place likelier than a slip of two.
	nearest, distance := nearestField(parent, name)
	if nearest == "" || distance > 1 {
		const mostHomesNamed = 3
		if homes := nearestHomes(ancestors, name); len(homes) > 0 && len(homes) <= mostHomesNamed {
			return fmt.Sprintf("it belongs at `%s`", strings.Join(homes, "` or `")), homes
		}
	}
	if nearest == "" {
		return "", nil
	}
	return fmt.Sprintf("did you mean `%s`?", nearest), nil
}

// place is a mapping in an object.
type place struct {
	schema *node
	path   string
}

func (p place) child(step string) string {
	return strings.TrimPrefix(p.path+"."+step, ".")
}

// fold removes the differences between snake_case, kebab-case and camelCase.
func fold(name string) string {
	return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(name, "_", ""), "-", ""))
}

// nearestField returns the field that is spelled most like name, or "" if none is close.
func nearestField(mapping *node, name string) (string, int) {
	name = fold(name)
	const mostEdits = 3
	nearest, least := "", min(mostEdits, (len(name)+1)/3)+1
	for _, field := range slices.Sorted(maps.Keys(mapping.Properties)) {
		folded := fold(field)
		distance := levenshtein.ComputeDistance(name, folded)
		switch {
		case distance == 0:
			return field, 0
		case name != "" && name == fold(mapping.Properties[field].GoName),
			name == "name" && slices.Contains([]string{"claimName", "networkName", "secretName", "serviceAccountName"}, field),
			distance == 2 && sameLetters(name, folded):
			distance = 1
		}
		if distance < least {
			nearest, least = field, distance
		}
	}
	return nearest, least
}

func sameLetters(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
}

// nearestHomes returns the paths of the fields of this name that are the fewest levels away, up and then down.
func nearestHomes(ancestors []place, name string) []string {
	const mostLevels = 4
	for levels := 1; levels <= mostLevels; levels++ {
		for up := min(levels, len(ancestors)-1); up >= 0; up-- {
			if homes := findBelow(ancestors[len(ancestors)-1-up], fold(name), levels-up); homes != nil {
				return homes
			}
		}
	}
	return nil
}

// findBelow looks for a field exactly depth levels under a place.
func findBelow(from place, name string, depth int) []string {
	if from.schema == nil {
		return nil
	}
	var homes []string
	for _, field := range slices.Sorted(maps.Keys(from.schema.Properties)) {
		if depth == 0 && fold(field) == name {
			homes = append(homes, from.child(field))
		}
		if depth == 0 || field == "managedFields" || field == "ownerReferences" {
			continue
		}
		child, step := from.schema.Properties[field].resolved(), field
		if child.is(typeArray) {
			step += "[]"
		}
		homes = append(homes, findBelow(place{child.element(), from.child(step)}, name, depth-1)...)
	}
	return homes
}
