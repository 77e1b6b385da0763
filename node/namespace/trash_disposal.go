package namespace

import (
	"math"
	"slices"
	"strings"
	"time"

	"dfsctl/wire"
)

const (
	// briefTrashPeriod is how long the trash keeps what a client calls temporary.
	briefTrashPeriod = time.Hour
	// maxProcesses bounds the processes that a session remembers. One that has been forgotten begins a new command.
	maxProcesses = 256
	// commandPause ends a process's command, since a shell or a token serves for many.
	commandPause = 10 * time.Second
	// objectsProcess stands for all of a session's changes to objects. A gateway has a session for each token.
	objectsProcess = math.MaxUint64
)

// process is one of the programs that a session deletes for.
type process struct {
	ID            uint64       `msgpack:"id"`
	FirstDeletion wire.TrashID `msgpack:"first_deletion"`
	LastDeleted   wire.Time    `msgpack:"last_deleted"`
}

// disposeAs says how the edit puts things in the trash. how may be nil.
func (t *txn) disposeAs(how *wire.Disposal) {
	if how != nil {
		t.disposal = *how
	}
}

func (t *txn) disposeAsObject(p *place) {
	t.disposal = wire.Disposal{Process: objectsProcess, Command: "S3 requests, starting with s3:/" + p.path}
}

func (t *txn) trashPeriod() time.Duration {
	if t.disposal.Brief {
		return min(t.Policy().TrashPeriod, briefTrashPeriod)
	}
	return t.Policy().TrashPeriod
}

// commandOfProcess returns the command of the edit's process, which begins with item if it is new or has paused, and its text.
func (t *txn) commandOfProcess(item wire.TrashID) (wire.TrashID, string) {
	s, latest := t.session, process{t.disposal.Process, item, t.now}
	if i := slices.IndexFunc(s.Processes, func(p process) bool { return p.ID == latest.ID }); i >= 0 {
		if known := s.Processes[i]; int64(t.now-known.LastDeleted) < commandPause.Milliseconds() {
			latest.FirstDeletion = known.FirstDeletion
		}
		s.Processes = slices.Delete(s.Processes, i, i+1)
	} else if len(s.Processes) >= maxProcesses {
		s.Processes = slices.Delete(s.Processes, 0, 1)
	}
	s.Processes = append(s.Processes, latest)
	text := t.disposal.Command
	return latest.FirstDeletion, strings.ToValidUTF8(text[:min(len(text), wire.MaxCommandBytes)], "")
}
