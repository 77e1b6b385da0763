package namespace

import (
	"strings"
	"unicode"

	"dfsctl/wire"
)

// SetCap changes what one user may do each second.
var SetCap = define("set_cap", (*txn).setCap).since(wire.Level2)

func (t *txn) setCap(r *wire.SetCapRequest) error {
	bounds := t.Settings.Caps.Of(r.User)
	if r.Calls != nil {
		bounds.Calls = *r.Calls
	}
	if r.Bandwidth != nil {
		bounds.Bandwidth = *r.Bandwidth
	}
	caps := t.Settings.Caps.With(bounds)
	switch {
	case r.User == "" || len(r.User) > wire.MaxNameBytes || strings.ContainsFunc(r.User, unicode.IsControl):
		return wire.Invalid.Errorf("%.100q is not the name of a user", r.User)
	case bounds.Calls < 0:
		return wire.Invalid.Errorf("a cap on calls must be at least 1 a second, or 0 for none")
	case bounds.Bandwidth != 0 && bounds.Bandwidth < wire.MinCapBandwidth:
		return wire.Invalid.Errorf("a cap on bandwidth must be at least 64KiB a second, or 0 for none; give a unit, as in 10MiB")
	case len(caps) > wire.MaxCaps:
		return wire.NoSpace.Errorf("%d users are capped already, which is the most", wire.MaxCaps)
	}
	t.Settings.Caps, t.Settings.Version = caps, t.LastEdit
	return nil
}
