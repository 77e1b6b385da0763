package wire

import (
	"fmt"
	"go/ast"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// page is the text of docs/internals/protocol.md.
type page string

func readPage() page { return page(must(os.ReadFile("../docs/internals/protocol.md"))) }

// rows returns the cells of all tables that have a column with this heading.
func (p page) rows(heading string) (rows [][]string) {
	for table := range strings.SplitSeq(string(p), "\n\n") {
		lines := strings.Split(strings.TrimSpace(table), "\n")
		if strings.Contains(lines[0], "| "+heading+" |") {
			for _, line := range lines[2:] {
				rows = append(rows, strings.Split(line, "|")[1:])
			}
		}
	}
	return rows
}

var (
	code        = regexp.MustCompile("`(\\w+)`")
	italics     = regexp.MustCompile(`\*([^*]+)\*`)
	capitalized = regexp.MustCompile(`\b([A-Z]\w+)`)
)

func matches(pattern *regexp.Regexp, text string) (found []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// fieldsIn returns the fields that a cell names, with those of the messages that it names.
func fieldsIn(cell string, messages map[string]string) []string {
	fields, seen := matches(code, cell), map[string]bool{}
	for named := matches(capitalized, cell); len(named) > 0; named = named[1:] {
		if name := named[0]; !seen[name] {
			seen[name] = true
			fields = append(fields, matches(code, messages[name])...)
			named = append(named, matches(capitalized, messages[name])...)
		}
	}
	return fields
}

// callersInWords is how the page marks a call with these callers.
func callersInWords(callers []string) string {
	switch words := strings.ReplaceAll(strings.ToLower(strings.Join(callers, ", "))+",", "s,", ","); words {
	case "user,":
		return ""
	case "anyone, gateway,":
		return "anyone"
	default:
		return strings.TrimSuffix(words, ",")
	}
}

type faults []string

func (f *faults) add(format string, args ...any) { *f = append(*f, fmt.Sprintf(format, args...)) }

// compare returns the ways in which the page differs from the source.
func compare(s *source, p page) (found faults) {
	compareCalls(s, p, &found)
	var delegable, kinds []string
	for _, row := range p.rows("Calls that a gateway may make for a user") {
		delegable = append(delegable, matches(code, row[1])...)
	}
	for _, name := range delegable {
		if !s.calls[name].delegable {
			found.add("%s is listed for gateways, and is no delegable call", name)
		}
	}
	_, standbys, _ := strings.Cut(string(p), "a standby answers ")
	standbys, _, _ = strings.Cut(standbys, " for a client")
	for name, call := range s.calls {
		if call.standbys != slices.Contains(matches(code, standbys), name) {
			found.add("%s must be listed for standbys just if they serve it", name)
		}
		if call.delegable && !slices.Contains(delegable, name) {
			found.add("%s is delegable, and is not listed for gateways", name)
		}
	}
	for _, row := range p.rows("Kind") {
		kinds = append(kinds, matches(code, row[0])...)
	}
	if slices.Sort(kinds); !slices.Equal(kinds, slices.Sorted(slices.Values(s.kinds))) {
		found.add("the table of errors has the kinds %v, and the source %v", kinds, s.kinds)
	}
	for _, field := range s.fields { // also those of the messages that are no call's
		if !strings.Contains(string(p), "`"+field+"`") {
			found.add("the field %s is not mentioned", field)
		}
	}
	return found
}

func compareCalls(s *source, p page, found *faults) {
	messages, rows := map[string]string{}, map[string]int{}
	for _, row := range p.rows("Message") {
		messages[strings.TrimSpace(row[0])] = row[1]
	}
	compareFields := func(name, part string, message ast.Expr, cell string) {
		stated := fieldsIn(cell, messages)
		for _, field := range s.fieldsOf(message) {
			if !slices.Contains(stated, field) {
				found.add("the %s of %s lacks the field %s", part, name, field)
			}
		}
	}
	for _, row := range p.rows("Call") {
		for _, name := range matches(code, row[0]) {
			call, exists := s.calls[name]
			if rows[name]++; !exists {
				found.add("%s has a row, and is no call", name)
				continue
			}
			if got, want := strings.Join(matches(italics, row[0]), ""), callersInWords(call.callers); got != want {
				found.add("the callers of %s are marked %q, not %q", name, got, want)
			}
			if strings.Contains(row[0], "²") != call.level2 {
				found.add("%s must be marked ² just if it needs level 2", name)
			}
			request, marked := row[1], strings.Contains(row[0], "`"+name+"` †")
			if marked != s.isChange(call.request) {
				found.add("%s must be marked † just if its request has a CallID", name)
			}
			if marked {
				request += " + CallID"
			}
			compareFields(name, "request", call.request, request)
			compareFields(name, "reply", call.reply, row[2])
		}
	}
	for name := range s.calls {
		if rows[name] != 1 {
			found.add("%s has %d rows", name, rows[name])
		}
	}
}

func TestTheProtocolPageSpecifiesEveryCallFieldAndKind(t *testing.T) {
	s := readSource()
	if _, found := s.calls[PutReplica.Name]; !found || !slices.Contains(s.fields, "checksums") || !slices.Contains(s.kinds, string(LeaseLapsing)) {
		t.Error("the search of the source misses calls, fields or kinds")
	}
	for _, fault := range compare(s, readPage()) {
		t.Errorf("docs/internals/protocol.md: %s", fault)
	}
}

func TestAWrongProtocolPageIsNoticed(t *testing.T) {
	s, sound := readSource(), string(readPage())
	for _, c := range []struct{ right, wrong, want string }{
		{"| `commit` † |", "| `comit` † |", "commit has 0 rows"},
		{"| `commit` † |", "| `comit` † |", "comit has a row, and is no call"},
		{"| `abandon` † |", "| `commit` † |", "commit has 2 rows"},
		{"| `commit` † |", "| `commit` |", "commit must be marked †"},
		{"`forget_node` † *admin*", "`forget_node` †", "the callers of forget_node"},
		{"| `forget_node` † *admin* | `node`", "| `forget_node` † *admin* | `name`", "the request of forget_node lacks the field node"},
		{"| BlockRange | `first`", "| BlockRange | `start`", "the reply of reserve lacks the field first"},
		{"`relocate`, `report_bad`", "`relocate`, `list_trash`", "report_bad is delegable"},
		{"`relocate`, `report_bad`", "`relocate`, `list_trash`", "list_trash is listed for gateways"},
		{"| `pin` † ² |", "| `pin` † |", "pin must be marked ²"},
		{"a standby answers `stat`, ", "a standby answers ", "stat must be listed for standbys"},
		{"| `bad_token` |", "| `bad_ticket` |", "the table of errors"},
	} {
		found := compare(s, page(strings.Replace(sound, c.right, c.wrong, 1)))
		if !slices.ContainsFunc(found, func(fault string) bool { return strings.HasPrefix(fault, c.want) }) {
			t.Errorf("with %q for %q, the faults are %q; want %q", c.wrong, c.right, found, c.want)
		}
	}
}
