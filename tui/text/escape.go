// Package text puts names, figures and verdicts in words, alike for the commands and the TUI.
package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Escape spells out control characters, bidirectional marks and invalid UTF-8, as Go would.
func Escape(s string) string {
	return EscapeWith(s, func(r rune) string { return strings.Trim(fmt.Sprintf("%+q", r), "'") })
}

// EscapeWith is Escape with another spelling of characters.
func EscapeWith(s string, spell func(rune) string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, steersTerminal) {
		return s
	}
	var safe strings.Builder
	for len(s) > 0 {
		r, width := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && width == 1:
			fmt.Fprintf(&safe, `\x%02x`, s[0])
		case steersTerminal(r):
			safe.WriteString(spell(r))
		default:
			safe.WriteRune(r)
		}
		s = s[width:]
	}
	return safe.String()
}

func steersTerminal(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Quote makes s one word for a shell, which can be pasted as it is shown.
func Quote(s string) string {
	switch {
	case Escape(s) != s:
		inBytes := func(r rune) string { return strings.ReplaceAll(fmt.Sprintf(" % x", string(r)), " ", `\x`) }
		return "$'" + EscapeWith(strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(s), inBytes) + "'"
	case s == "" || strings.ContainsAny(s, " '\"`\\$&;|<>()*?[]{}#!~"):
		return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
	}
	return s
}
