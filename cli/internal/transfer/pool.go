package transfer

import "sync"

// pool runs jobs on goroutines that it reuses. A new one for each small file would spend a tenth
// of the copy's time on growing its stack. Closing it lets the idle ones go.
type pool chan func()

// start runs job at once, as part of group.
func (p pool) start(group *sync.WaitGroup, job func()) {
	group.Add(1)
	counted := func() {
		defer group.Done()
		job()
	}
	select {
	case p <- counted:
	default:
		go func() {
			counted()
			for next := range p {
				next()
			}
		}()
	}
}
