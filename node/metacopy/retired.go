package metacopy

import (
	"slices"

	"dfsctl/wire"
)

// DropRetired deletes the copies, current or earlier, that are sealed to a retired authority.
// Its key may have leaked, and then both opens and forges them.
func (h *Holder) DropRetired(revoked wire.Revocations) error {
	defer h.lock()()
	h.revoked = revoked
	return h.dropRetired()
}

func (h *Holder) dropRetired() error {
	retired := func(s stored) bool { return s.last != nil && h.revoked.Retires(s.last.SealedTo()) }
	if !slices.ContainsFunc(h.withEarlier(h.whole, h.next), retired) {
		return nil
	}
	defer h.count()
	for _, s := range []*stored{&h.whole, &h.batch, &h.next} {
		if retired(*s) {
			*s = stored{}
		}
	}
	h.earlier = slices.DeleteFunc(h.earlier, func(e earlier) bool { return retired(e.stored) })
	return h.sweep()
}

// Retirements are those of the authorities that the place knows to be retired.
func (f Finding) Retirements() wire.Revocations { return f.revoked.Retirements() }

// refuseRetired disregards each copy that is sealed to an authority that some place knows to be retired,
// for a restore whose folder still has that authority's key. Nothing that it signed can retire the newest.
func refuseRetired(findings []Finding, newest wire.AuthorityID) {
	var retirements wire.Revocations
	for _, f := range findings {
		retirements = retirements.With(f.Retirements().Sparing(newest)...)
	}
	for i := range findings {
		if f := &findings[i]; f.Head != nil && retirements.Retires(f.Head.SealedTo()) {
			f.revoked, f.Err = nil, wire.Unauthenticated.Errorf("it is sealed to the authority %s, which is retired", f.Head.SealedTo())
		}
	}
}
