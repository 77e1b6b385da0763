package namespace

import (
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"

	"dfsctl/wire"
)

// Edit is one kind of log entry, with the type of its request.
type Edit[Request any] struct{ *editor }

// editor is an Edit without its type.
type editor struct {
	name    string
	level   wire.Level
	request reflect.Type
	apply   func(t *txn, body []byte) error
}

// since marks an edit that came after level 1.
func (e Edit[Request]) since(level wire.Level) Edit[Request] {
	e.level = level
	return e
}

// Check returns an Incompatible error unless every member of a cluster at level can apply the request.
func (e Edit[Request]) Check(level wire.Level, request *Request) error {
	if level == wire.NewestLevel {
		return nil
	}
	return level.Require(max(e.level, wire.LevelOf(request)), "this change")
}

// Outcome is an edit's answer. Each kind of edit sets only its own fields.
type Outcome struct {
	Error    *wire.Error     `msgpack:"error,omitempty"`
	File     *wire.OpenFile  `msgpack:"file,omitempty"`
	Range    wire.BlockRange `msgpack:"range"`
	Stamp    wire.Stamp      `msgpack:"stamp,omitempty"`
	Trash    wire.TrashID    `msgpack:"trash,omitempty"`
	Removed  int             `msgpack:"removed,omitempty"`
	Pin      wire.PinID      `msgpack:"pin,omitempty" level:"2"`
	Restored bool            `msgpack:"restored,omitempty" level:"2"`
	// Status describes a file that was rewritten.
	Status *wire.FileStatus `msgpack:"status,omitempty" level:"2"`
	// More says that the edit did one batch, and must be logged again.
	More bool `msgpack:"more,omitempty" level:"2"`
}

// txn is one edit being applied. A change checks all that can refuse it before it alters anything.
type txn struct {
	*Namespace
	user    *wire.Identity
	session *session // nil unless the request has a CallID
	// undoing is set when the edit puts something in the trash to make room for what it takes out.
	undoing bool
	// forcing is set when the edit may replace what the user cannot write.
	forcing  bool
	disposal wire.Disposal
	// freed counts the blocks of long files that the edit has let go of.
	freed int
	Outcome
}

// editors holds each kind of edit by name.
var editors = map[string]*editor{}

func define[Request any](name string, change func(*txn, *Request) error) Edit[Request] {
	apply := func(t *txn, body []byte) error {
		request := new(Request)
		if err := wire.UnmarshalStrict(body, request); err != nil {
			return err
		}
		run := func() { t.Error = wire.AsError(change(t, request)) }
		if call, ok := any(request).(wire.Change); ok {
			t.once(call.Call(), run)
		} else {
			run()
		}
		return nil
	}
	editors[name] = &editor{name, wire.Level1, reflect.TypeFor[Request](), apply}
	return Edit[Request]{editors[name]}
}

// Encode returns the log entry in which user makes the request at time now: the edit's name,
// the time, the user's name, role and groups, and then the request as msgpack.
func (e Edit[Request]) Encode(now wire.Time, user *wire.Identity, request *Request) ([]byte, error) {
	body, err := wire.Marshal(request)
	if err != nil {
		return nil, err
	}
	b := binary.AppendVarint(wire.AppendBytes(make([]byte, 0, len(body)+64), e.name), int64(now))
	b = binary.AppendUvarint(wire.AppendBytes(wire.AppendBytes(b, user.Name), user.Role), uint64(len(user.Groups)))
	for _, group := range user.Groups {
		b = wire.AppendBytes(b, group)
	}
	return append(b, body...), nil
}

// Record is a log entry with its request still encoded.
type Record struct {
	Edit    string
	Time    wire.Time
	User    wire.Identity
	Request []byte
}

// DecodeRecord reads what Edit.Encode wrote.
func DecodeRecord(data []byte) (Record, error) {
	u := wire.Unpacker{Rest: data}
	r := Record{Edit: string(u.Bytes()), Time: wire.Time(u.Int())}
	r.User.Name, r.User.Role = string(u.Bytes()), wire.Role(u.Bytes())
	for n := u.Uint(); n > 0 && !u.Failed; n-- {
		r.User.Groups = append(r.User.Groups, string(u.Bytes()))
	}
	if u.Failed {
		return r, errors.New("the entry is cut short")
	}
	r.Request = u.Rest
	return r, nil
}

// Apply carries out one log entry. A refused request is an Outcome like any other; an error means
// that the entry was not understood, and that no later one may be applied.
func (ns *Namespace) Apply(txid wire.TxID, data []byte) (Outcome, error) {
	record, err := DecodeRecord(data)
	if err != nil {
		return Outcome{}, fmt.Errorf("transaction %d: %w", txid, err)
	}
	editor, ok := editors[record.Edit]
	if !ok {
		return Outcome{}, fmt.Errorf("transaction %d is a %q, which this dfsctl does not know; run a newer one", txid, record.Edit)
	}
	ns.LastEdit, ns.history.previousEdit, ns.now = txid, ns.LastEdit, record.Time
	t := txn{Namespace: ns, user: &record.User}
	if err := editor.apply(&t, record.Request); err != nil {
		return Outcome{}, fmt.Errorf("transaction %d, a %q, is not understood (%w); run a newer dfsctl", txid, record.Edit, err)
	}
	if ns.Settings.Level > wire.NewestLevel {
		return Outcome{}, fmt.Errorf("transaction %d raises the format level to %d, which this dfsctl does not know; run a newer one", txid, ns.Settings.Level)
	}
	outcome := t.Outcome // as a retry will get it
	t.expireEarly()
	ns.settle()
	ns.settleValues()
	ns.watched = nil
	return outcome, nil
}
