package namespace

import (
	"bytes"

	"dfsctl/wire"
)

// Edits of pins. A pin is a session's copy of a file, which shares the file's blocks and has no name.
var (
	Pin   = define("pin", (*txn).pin).since(wire.Level2)
	Unpin = define("unpin", (*txn).unpin).since(wire.Level2)
)

func pinName(session wire.SessionID, pin wire.PinID) string {
	return numberName(session) + numberName(pin)
}

func (t *txn) pin(r *wire.PinRequest) error {
	in, p, _, err := t.open(t.user, r.Path)
	if err := firstError(p.meets(r.If, r.Path, err), in.requireFile(t.user, &p.target, read, r.Path)); err != nil {
		return err
	}
	if t.session.Pins == wire.MaxPins {
		return wire.NoSpace.Errorf("the session has %d pins, which is the most; close some files", wire.MaxPins).At(r.Path)
	}
	pinned := t.clone(in, p.target.inode)
	t.Pin = wire.PinID(pinned.id)
	t.session.Pins++
	t.attach(pinsID, pinName(t.session.ID, t.Pin), pinned)
	return nil
}

func (t *txn) unpin(r *wire.UnpinRequest) error {
	if pinned, found := t.child(pinsID, pinName(t.session.ID, r.Pin)); found {
		t.releasePin(t.session, pinned)
	}
	return nil
}

func (t *txn) releasePin(s *session, pinned entry) {
	s.Pins--
	t.erase(&pinned)
	t.destroy(pinned.inode)
}

// releasePins releases up to limit of a session's pins, and returns how many.
func (t *txn) releasePins(s *session, limit int) int {
	var pins []entry
	for name, pinned := range t.childrenFrom(pinsID, numberName(s.ID)) {
		if len(pins) == limit || !bytes.HasPrefix(name, numberKey(s.ID)) {
			break
		}
		pins = append(pins, entry{pinsID, string(name), *pinned})
	}
	for _, pinned := range pins {
		t.releasePin(s, pinned)
	}
	return len(pins)
}
