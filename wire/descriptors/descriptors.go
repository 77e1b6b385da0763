// Package descriptors shares out the process's limit of open files. Whatever keeps descriptors open
// sizes itself with Share, and gives up those that it can spare when others find none.
package descriptors

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
)

// limit is read once. The Go runtime has already raised it as far as it may.
var limit = sync.OnceValue(func() int {
	const plenty = 1 << 20
	files := syscall.Rlimit{Cur: plenty}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) // fails only for a bad argument
	return int(min(files.Cur, plenty))
})

// Share returns the limit divided into so many parts, and at least 1.
func Share(parts int) int { return max(limit()/parts, 1) }

// Budget counts one use of descriptors across the whole process, and keeps it to Share(Parts).
type Budget struct {
	Parts int
	used  atomic.Int64
}

// Take reports whether one more fits. If so, Give must follow.
func (b *Budget) Take() bool {
	if b.Add() {
		return true
	}
	b.Give()
	return false
}

// Add counts one more in any case, and reports whether it fits. Give must follow.
func (b *Budget) Add() bool { return b.used.Add(1) <= int64(Share(b.Parts)) }

// Give returns one.
func (b *Budget) Give() { b.used.Add(-1) }

var (
	mu     sync.Mutex
	caches = map[*func()]bool{}
)

// OnShortage has closeIdle called whenever descriptors run short, until stop. It must not wait for a descriptor's user.
func OnShortage(closeIdle func()) (stop func()) {
	mu.Lock()
	defer mu.Unlock()
	caches[&closeIdle] = true
	return func() {
		mu.Lock()
		defer mu.Unlock()
		delete(caches, &closeIdle)
	}
}

// CloseIdle has every cache give up what is not in use.
func CloseIdle() {
	mu.Lock()
	all := slices.Collect(maps.Keys(caches))
	mu.Unlock()
	for _, closeIdle := range all {
		(*closeIdle)()
	}
}

// Exhausted reports whether err says that no descriptor was free.
func Exhausted(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

// GiveWay calls CloseIdle if err is for want of a descriptor, and reports whether it was, so that another try may succeed.
func GiveWay(err error) bool {
	if err == nil || !Exhausted(err) {
		return false
	}
	CloseIdle()
	return true
}
