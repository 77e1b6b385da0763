package namespace

import (
	"iter"
	"maps"
	"math"
	"slices"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// Edits that begin and end sessions. The NameNode draws a new session's ID.
var (
	OpenSession  = define("open_session", (*txn).openSession)
	CloseSession = define("close_session", (*txn).closeSession)
)

// These bound what a client that never acknowledges can make the NameNode remember.
const (
	maxAnswers      = 1 << 18
	maxRefusalBytes = 4096
)

type session struct {
	ID    wire.SessionID `msgpack:"id"`
	User  string         `msgpack:"user"`
	Acked uint64         `msgpack:"acked"`
	// Ranges are in order of their IDs.
	Ranges []*openRange  `msgpack:"ranges"`
	Pins   int           `msgpack:"pins,omitempty" level:"2"`
	Stages []wire.FileID `msgpack:"stages,omitempty" level:"2"`
	// Command is what the client says that it is doing, and FirstDeletion the first item that it put in the trash.
	Command       string       `msgpack:"command,omitempty" level:"2"`
	FirstDeletion wire.TrashID `msgpack:"first_deletion,omitempty" level:"2"`
	// Processes have deleted through the session, the latest last.
	Processes []process `msgpack:"processes,omitempty" level:"2"`
	answers   map[uint64]Outcome
	files     table.Table // those that it has leases on → nothing
}

func (ns *Namespace) addSession(s *session) {
	s.answers = map[uint64]Outcome{}
	ns.sessions[s.ID] = s
	ns.sessionCounts[s.User]++
	for _, r := range s.Ranges {
		ns.indexRange(s, r)
	}
}

// Sessions yields the open sessions, in no particular order.
func (ns *Namespace) Sessions() iter.Seq[wire.SessionID] { return maps.Keys(ns.sessions) }

// SessionsOf counts a user's open sessions.
func (ns *Namespace) SessionsOf(user string) int { return ns.sessionCounts[user] }

// SessionUser returns the name of the user who has an open session.
func (ns *Namespace) SessionUser(id wire.SessionID) string { return ns.sessions[id].User }

// CheckSession returns a SessionExpired error unless the session is open and the user's.
func (ns *Namespace) CheckSession(user *wire.Identity, id wire.SessionID) error {
	if s := ns.sessions[id]; s == nil || s.User != user.Name {
		return wire.SessionExpired.Errorf("the session has expired, because the client was silent for too long")
	}
	return nil
}

// OpenSessionRequest is a client's, with the ID that the NameNode has drawn.
type OpenSessionRequest struct {
	Session wire.SessionID `msgpack:"session"`
	Command string         `msgpack:"command,omitempty" level:"2"`
}

func (t *txn) openSession(r *OpenSessionRequest) error {
	if t.sessions[r.Session] != nil {
		return wire.Unavailable.Errorf("the session ID is taken")
	}
	t.addSession(&session{ID: r.Session, User: t.user.Name, Command: r.Command})
	return nil
}

func (t *txn) closeSession(r *wire.SessionRequest) error {
	if s := t.sessions[r.Session]; s != nil && (s.User == t.user.Name && wire.Users.Admits(*t.user) || t.user.Role == wire.RoleNameNode) {
		if t.More = t.rules().shortBatches && t.letGo(s, endedPerEdit) == endedPerEdit; !t.More {
			t.endSession(s)
		}
	}
	return nil
}

// endedPerEdit bounds the leases, pins and stages that one CloseSession ends.
const endedPerEdit = 256

// letGo ends up to limit of a session's leases, pins and stages, and returns how many.
func (t *txn) letGo(s *session, limit int) int {
	ended := t.recoverSome(s, limit)
	ended += t.releasePins(s, limit-ended)
	return ended + t.abandonStages(s, limit-ended)
}

func (t *txn) endSession(s *session) {
	t.letGo(s, math.MaxInt)
	for _, r := range slices.Clone(s.Ranges) {
		t.closeRange(s, r)
	}
	delete(t.sessions, s.ID)
	if t.sessionCounts[s.User]--; t.sessionCounts[s.User] == 0 {
		delete(t.sessionCounts, s.User)
	}
}

// once runs a change the first time that its call is seen, and gives the same outcome after that.
func (t *txn) once(call *wire.CallID, run func()) {
	if err := t.CheckSession(t.user, call.Session); err != nil {
		t.Error = wire.AsError(err)
		return
	}
	s := t.sessions[call.Session]
	s.acknowledge(call.Acked)
	answer, answered := s.answers[call.Seq]
	switch {
	case answered:
		t.Outcome = answer
	case call.Seq <= s.Acked:
		t.Error = wire.Stale.Errorf("call %d was already settled", call.Seq)
	case len(s.answers) >= maxAnswers:
		t.Error = wire.Unavailable.Errorf("the session has %d unacknowledged calls", maxAnswers)
	default:
		t.session = s
		run()
		if t.Error != nil && len(t.Error.Path)+len(t.Error.Message) > maxRefusalBytes {
			t.Error = t.Error.Kind.Errorf("%.*s", maxRefusalBytes/4, t.Error.Message) // its caller knows the path
		}
		s.answers[call.Seq] = t.Outcome
	}
}

func (s *session) acknowledge(acked uint64) {
	if acked <= s.Acked {
		return
	}
	if acked-s.Acked > uint64(len(s.answers)) {
		maps.DeleteFunc(s.answers, func(seq uint64, _ Outcome) bool { return seq <= acked })
	} else {
		for seq := acked; seq > s.Acked; seq-- {
			delete(s.answers, seq)
		}
	}
	s.Acked = acked
}

// HoldsAnything reports whether closing a session would abandon files or block IDs.
func (ns *Namespace) HoldsAnything(id wire.SessionID) bool {
	s := ns.sessions[id]
	return s != nil && s.files.Len()+len(s.Ranges)+len(s.Stages) > 0
}
