// Package spelling finds the name that was probably meant.
package spelling

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the name that is most like typed, whatever the letter case, or "" if all differ in over half of it.
func Nearest(typed string, names []string) (nearest string) {
	least := len(typed)/2 + 1
	for _, name := range names {
		if distance := levenshtein.ComputeDistance(strings.ToLower(typed), strings.ToLower(name)); distance < least {
			nearest, least = name, distance
		}
	}
	return nearest
}
