// Package pattern compiles regular expressions when they are first used. To compile them all at the
// start would take a tenth of a short command's time.
package pattern

import (
	"regexp"
	"sync"
)

// Lazy is regexp.MustCompile for a package's variable.
func Lazy(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
