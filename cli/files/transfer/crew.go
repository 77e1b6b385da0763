package transfer

import "sync"

// crew runs jobs on goroutines that it reuses. A new one for each small file would spend a tenth
// of the copy's time on growing its stack. Closing it lets the idle ones go.
type crew chan func()

// start runs job at once, as part of group.
func (c crew) start(group *sync.WaitGroup, job func()) {
	group.Add(1)
	counted := func() {
		defer group.Done()
		job()
	}
	select {
	case c <- counted:
	default:
		go func() {
			counted()
			for next := range c {
				next()
			}
		}()
	}
}
