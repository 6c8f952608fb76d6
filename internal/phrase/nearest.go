package phrase

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the name that a mistyped one probably meant, or "" if none is close. Ties go to the first in the alphabet.
func Nearest(typed string, names []string) string {
	typed = strings.ToLower(typed)
	// Two letters that change places are two edits, also in a short name.
	nearest, least := "", max(2, len(typed)/3)+1
	for _, name := range slices.Sorted(slices.Values(names)) {
		if distance := levenshtein.ComputeDistance(typed, strings.ToLower(name)); distance < min(least, len(typed)) {
			nearest, least = name, distance
		}
	}
	return nearest
}
