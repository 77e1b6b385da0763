package workload

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"github.com/anishathalye/porcupine"
)

// arena is a directory with a history of its own. No call spans two, which keeps the search for an order short.
type arena struct {
	dir string
	// link, if set, is a symbolic link to dir.
	link string
	// trashed is the last delete or truncate that was kept. Only the arena's owner uses it.
	trashed *call

	mu     sync.Mutex
	calls  []*call
	doubts int
}

func (a *arena) path(v view) string {
	if v == live {
		return a.dir
	}
	return a.dir + "/.snapshot/" + v.String()
}

func (a *arena) pathOf(v view, n name) string { return a.path(v) + "/" + n.String() }

func (a *arena) record(c *call) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.calls = append(a.calls, c)
	if c.fate() == inDoubt {
		a.doubts++
	}
}

func (a *arena) doubtCount() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.doubts
}

// check returns an error, with the history, unless some order of the calls explains every outcome.
func (a *arena) check(bytes pool) error {
	model := porcupine.Model{
		Init: func() any { return state{} },
		Step: func(s, c, _ any) (bool, any) { return s.(state).step(c.(*call), bytes) },
	}
	var history []porcupine.Operation
	for _, c := range a.calls {
		switch c.fate() {
		case answered:
			history = append(history, porcupine.Operation{Input: c, Call: c.start, Return: c.end})
		case inDoubt: // to come after all others is to have had no effect
			history = append(history, porcupine.Operation{Input: c, Call: c.start, Return: math.MaxInt64})
		}
	}
	if porcupine.CheckOperations(model, history) {
		return nil
	}
	_, info := porcupine.CheckOperationsVerbose(model, history, 0)
	var longest []porcupine.Operation
	for _, order := range info.PartialLinearizationsOperations()[0] {
		if len(order) > len(longest) {
			longest = order
		}
	}
	return fmt.Errorf("the calls in %s are not linearizable: %s\n%s", a.dir, a.explain(longest, bytes), a.history())
}

// explain names the call that had to come next after order, and could not.
func (a *arena) explain(order []porcupine.Operation, bytes pool) string {
	var s state
	left := slices.DeleteFunc(slices.Clone(a.calls), func(c *call) bool { return c.fate() != answered })
	for _, op := range order {
		_, s = s.step(op.Input.(*call), bytes)
		left = slices.DeleteFunc(left, func(c *call) bool { return c == op.Input })
	}
	stuck := slices.MinFunc(left, func(x, y *call) int { return cmp.Compare(x.end, y.end) })
	return fmt.Sprintf("nothing explains\n%v\nafter the longest order, which leaves %v there", stuck, s.entries[stuck.view])
}

func (a *arena) history() string {
	var text strings.Builder
	fmt.Fprintf(&text, "history of %s (files are SIZExREPLICATION):", a.dir)
	for _, c := range slices.SortedFunc(slices.Values(a.calls), func(x, y *call) int { return cmp.Compare(x.start, y.start) }) {
		fmt.Fprintf(&text, "\n%v", c)
	}
	return text.String()
}

// round is the arenas of one Run.
type round struct {
	dir string

	mu     sync.Mutex
	arenas []*arena
	// current has each writer's own arena, and at 0 the one that all share.
	current map[int]*arena
}

const shared = 0

// arenaOf returns owner's current arena, or nil. One with too many calls in doubt is current no more:
// each doubles the search in the shared arena, and leaves an owner unsure of its files.
func (r *round) arenaOf(owner int) *arena {
	r.mu.Lock()
	defer r.mu.Unlock()
	if a := r.current[owner]; a != nil && (a.doubtCount() == 0 || owner == shared && a.doubtCount() < 3) {
		return a
	}
	return nil
}

func (r *round) add(owner int, a *arena) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current == nil {
		r.current = map[int]*arena{}
	}
	r.arenas, r.current[owner] = append(r.arenas, a), a
}

// pick returns any arena, or nil if there is none yet.
func (r *round) pick(random *rand.Rand) *arena {
	r.mu.Lock()
	defer r.mu.Unlock()
	if n := random.Uint32(); len(r.arenas) > 0 {
		return r.arenas[int(n)%len(r.arenas)]
	}
	return nil
}
