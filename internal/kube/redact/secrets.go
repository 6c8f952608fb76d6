package redact

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
)

const (
	// Mask stands in for a secret value.
	Mask = "VALUE_MASKED_BY_VIRTGO"
	// PartMask stands in for the credentials in a URL or a header.
	PartMask = "********"

	// shortestSecret keeps values such as "1" from blotting out parts of ordinary words.
	shortestSecret = 4
	// shortestPart does the same for a line or a password that is looked for without what is around it.
	shortestPart = 12
	// longestEncodedMask spares the decoding of large values.
	longestEncodedMask = 100
)

// masked returns a copy of o in which its credentials are masked and, with wholeValues, its other secrets.
// mark returns what to add to the mask at a place.
func (r Rules) masked(o object.Object, wholeValues bool, mark func(place) string) object.Object {
	if o == nil {
		return nil
	}
	o = o.Clone()
	places := r.places(o)
	secrets, parts := r.secretsAt(places), r.credentialsIn(places)
	for _, p := range places {
		switch suffix := mark(p); {
		case p.secrecy == credentials:
			p.holder[p.key] = rewrite(p.value(), func(text string) string {
				if hidden := replaceAll(text, parts, PartMask); hidden != text {
					return hidden + suffix
				}
				return text
			})
		case p.secrecy == quoted:
			p.holder[p.key] = replaceAll(fmt.Sprint(p.value()), slices.Concat(secrets, parts), PartMask)
		case wholeValues:
			p.holder[p.key] = Mask + suffix
		}
	}
	// A URL may be repeated anywhere. There it gets the mask that is refused anywhere.
	if len(parts) > 0 {
		rewrite(map[string]any(o), func(text string) string { return replaceAll(text, parts, Mask) })
	}
	return o
}

// rewrite changes every text in a value, in place, and returns the value.
func rewrite(value any, change func(string) string) any {
	switch v := value.(type) {
	case map[string]any:
		for key, inner := range v {
			v[key] = rewrite(inner, change)
		}
	case []any:
		for i, item := range v {
			v[i] = rewrite(item, change)
		}
	case string:
		return change(v)
	}
	return value
}

// replaceAll takes the longest first, so that a secret which holds another leaves nothing.
func replaceAll(text string, secrets []string, mask string) string {
	present := slices.DeleteFunc(slices.Clone(secrets), func(secret string) bool { return !strings.Contains(text, secret) })
	slices.SortFunc(present, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, secret := range present {
		text = strings.ReplaceAll(text, secret, mask)
	}
	return text
}

// maskPair masks copies of two states of an object, such that a diff still shows which secrets changed.
func (r Rules) maskPair(before, after object.Object) (maskedBefore, maskedAfter object.Object) {
	against := func(side, other object.Object, mark string) object.Object {
		others := map[string]any{}
		for _, p := range r.places(other) {
			others[p.path] = p.value()
		}
		return r.masked(side, true, func(p place) string {
			if otherValue, both := others[p.path]; both && !object.Equal(otherValue, p.value()) {
				return mark
			}
			return ""
		})
	}
	return against(before, after, " (before)"), against(after, before, " (after)")
}

// Secrets returns the secret values in o, to be kept out of messages, in each form that
// a server may quote: as they are, in and out of base64, and line by line.
func (r Rules) Secrets(o object.Object) []string { return r.secretsAt(r.places(o)) }

func (r Rules) secretsAt(places []place) (secrets []string) {
	for _, p := range places {
		if p.secrecy == copied {
			secrets = append(secrets, r.Secrets(parseCopy(p.value()))...)
		}
		if p.secrecy < whole {
			secrets = append(secrets, withBareValues(p.credentials())...)
			continue
		}
		value := fmt.Sprint(p.value())
		decoded := decodeBase64(value)
		secrets = append(secrets, slices.Concat([]string{value, decoded}, tellingLines(value), tellingLines(decoded))...)
		if len(value) >= shortestSecret {
			secrets = append(secrets, base64.StdEncoding.EncodeToString([]byte(value)))
		}
	}
	return slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < shortestSecret })
}

func (r Rules) credentialsIn(places []place) (found []string) {
	for _, p := range places {
		if p.secrecy == copied {
			found = append(found, r.credentialsIn(r.places(parseCopy(p.value())))...)
		} else if p.secrecy != whole {
			found = append(found, p.credentials()...)
		}
	}
	return found
}

// tellingLines returns the first lines of a longer text, but for comments, bare keys and short ones, which any message may hold.
func tellingLines(text string) []string {
	const mostLines = 100
	if !strings.Contains(text, "\n") {
		return nil
	}
	var lines []string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if len(line) >= shortestPart && !strings.HasPrefix(line, "#") && !strings.HasSuffix(line, ":") {
			lines = append(lines, line)
		}
		if len(lines) == mostLines {
			break
		}
	}
	return lines
}

// RefuseMasked fails when o holds a mask in place of a secret, as it does when a task's result is written back.
// A row of asterisks counts only in the URL or the headers of a source.
func (r Rules) RefuseMasked(o object.Object) error {
	var paths []string
	for _, p := range r.places(o) {
		if p.secrecy == credentials && strings.Contains(fmt.Sprint(p.value()), PartMask) {
			paths = append(paths, strings.ReplaceAll(p.path, ".[", "["))
		}
	}
	advice := "read the object with an info module"
	if paths == nil {
		advice += " or with mask_secrets: false"
	}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch v := value.(type) {
		case map[string]any:
			for key, inner := range v {
				walk(path+"."+key, inner)
			}
		case []any:
			for i, item := range v {
				walk(path+"["+strconv.Itoa(i)+"]", item)
			}
		case string:
			if r.isMasked(v) || len(v) < longestEncodedMask && r.isMasked(decodeBase64(v)) {
				paths = append(paths, path[1:])
			}
		}
	}
	walk("", map[string]any(o))
	if len(paths) == 0 {
		return nil
	}
	slices.Sort(paths)
	return fmt.Errorf("%s holds the mask from an earlier result, not the real value; %s", strings.Join(paths, ", "), advice)
}

func (r Rules) isMasked(value string) bool {
	return strings.Contains(value, Mask) || slices.ContainsFunc(r.OtherMasks, func(mask string) bool { return strings.Contains(value, mask) })
}

func decodeBase64(value string) string {
	decoded, err := base64.StdEncoding.DecodeString(value)
	if err != nil {
		return ""
	}
	return string(decoded)
}
