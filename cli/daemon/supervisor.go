package daemon

import (
	"log/slog"
	"sync"

	systemd "github.com/coreos/go-systemd/v22/daemon"
)

// phase is how far a node has come. It never goes back.
type phase int

const (
	starting phase = iota
	// loaded is a node that waits only for other machines. That must not hold up its unit.
	loaded
	serving
	stopping
)

var phaseNotices = map[phase]string{
	loaded:   systemd.SdNotifyReady + "\nSTATUS=Waiting for a NameNode",
	serving:  systemd.SdNotifyReady + "\nSTATUS=Serving",
	stopping: systemd.SdNotifyStopping + "\nSTATUS=Stopping",
}

// supervisor keeps a node's phase, and tells systemd of it if systemd started the node.
type supervisor struct {
	log   *slog.Logger
	mu    sync.Mutex
	phase phase
}

func (s *supervisor) enter(next phase) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if next > s.phase {
		s.phase = next
		s.notify(phaseNotices[next])
	}
}

func (s *supervisor) current() phase {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.phase
}

// reloading runs reload between the two notices that frame one. The second says "ready", so a node
// that is starting or stopping sends neither.
func (s *supervisor) reloading(reload func()) {
	if s.notifyIfUp(systemd.SdNotifyReloading + "\n" + systemd.SdNotifyMonotonicUsec()) {
		defer s.notifyIfUp(systemd.SdNotifyReady)
	}
	reload()
}

func (s *supervisor) notifyIfUp(notice string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	up := s.phase == loaded || s.phase == serving
	if up {
		s.notify(notice)
	}
	return up
}

func (s *supervisor) notify(notice string) {
	if _, err := systemd.SdNotify(false, notice); err != nil {
		s.log.Warn("cannot notify systemd", "error", err)
	}
}
