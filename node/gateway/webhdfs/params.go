package webhdfs

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"dfsctl/node/gateway/semantics"
	"dfsctl/wire"
)

// params is a request's query. It remembers the first value that it could not read, and an
// operation looks at invalid before it acts.
type params struct {
	values  url.Values
	invalid error
}

// parseParams ignores the case of names. Of two values the later counts, as Hadoop adds offsets to a URL that it reuses.
func parseParams(query string) (params, error) {
	p := params{values: url.Values{}}
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		value, err := url.QueryUnescape(value)
		if err != nil {
			return p, wire.Invalid.Errorf("the query has a %% that is not followed by two hex digits")
		}
		if name = strings.ToLower(name); name == xattrName {
			p.values.Add(name, value)
		} else if name != "" {
			p.values.Set(name, value)
		}
	}
	return p, nil
}

// badParam has the words by which Hadoop knows to try an older operation.
func badParam(name, value, wanted string) error {
	return wire.Invalid.Errorf("Invalid value for webhdfs parameter %q: %.100q must be %s", name, value, wanted)
}

func (p *params) refuse(name, wanted string) {
	p.invalid = cmp.Or(p.invalid, badParam(name, p.text(name), wanted))
}

func (p *params) text(name string) string { return p.values.Get(name) }

// needed is text for a parameter that has no default.
func (p *params) needed(name string) string {
	if p.text(name) == "" {
		p.refuse(name, "given")
	}
	return p.text(name)
}

func (p *params) flag(name string) bool {
	value := strings.ToLower(p.text(name))
	if value != "" && value != "true" && value != "false" {
		p.refuse(name, "true or false")
	}
	return value == "true"
}

// quota returns semantics.KeepQuota if the parameter is absent.
func (p *params) quota(name string) int64 {
	if p.text(name) == "" {
		return semantics.KeepQuota
	}
	return p.number(name, semantics.Unset)
}

// number returns absent if the parameter is, or has that value. Any other is at least 0.
func (p *params) number(name string, absent int64) int64 {
	if p.text(name) == "" {
		return absent
	}
	n, err := strconv.ParseInt(p.text(name), 10, 64)
	if err != nil || n < 0 && n != absent {
		p.refuse(name, "a whole number, not below 0")
		return absent
	}
	return n
}

// mode returns nil if the parameter is absent.
func (p *params) mode(name string) *wire.Mode {
	if p.text(name) == "" {
		return nil
	}
	mode, err := strconv.ParseUint(p.text(name), 8, 12)
	if err != nil {
		p.refuse(name, "octal, from 0 to 7777")
	}
	return new(wire.Mode(mode))
}

func (p *params) newMode() semantics.NewMode {
	return semantics.NewMode{Masked: p.mode("permission"), Unmasked: p.mode("unmaskedpermission")}
}

// options reads a list with commas, whose items must be among those known, and returns them in lower case.
func (p *params) options(name string, known ...string) []string {
	given := strings.FieldsFunc(strings.ToLower(p.text(name)), func(r rune) bool { return r == ',' })
	if slices.ContainsFunc(given, func(option string) bool { return !slices.Contains(known, option) }) {
		p.refuse(name, "among "+strings.Join(known, ", "))
	}
	return given
}
