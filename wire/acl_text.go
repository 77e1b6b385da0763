package wire

import (
	"slices"
	"strings"

	"dfsctl/wire/pattern"
)

var aclKindNames = []string{"user", "group", "mask", "other"}

func (k ACLKind) String() string {
	if k > ACLOther {
		return "unknown"
	}
	return aclKindNames[k]
}

// String spells e as getfacl does, such as default:group:dev:r-x.
func (e ACLEntry) String() string {
	name := strings.ReplaceAll(e.Name, " #", `\040#`) // or the rest would pass for a comment
	text := e.Kind.String() + ":" + name + ":" + e.Access.Letters()
	if e.Access&(MaySearchIfApt|MaySearch) == MaySearchIfApt {
		text = text[:len(text)-1] + "X"
	}
	if e.Default {
		return "default:" + text
	}
	return text
}

// String joins the entries with commas, as ParseACL takes them.
func (acl ACL) String() string {
	texts := make([]string, len(acl))
	for i, e := range acl {
		texts[i] = e.String()
	}
	return strings.Join(texts, ",")
}

// ParseACL reads entries as the setfacl of Linux or HDFS takes them, such as "default:group:dev:r-x,u:ann:rw".
// It also reads what getfacl prints.
func ParseACL(text string) (ACL, error) { return parseACL(text, true) }

// ParseACLNames is ParseACL for the entries to remove, which need no permissions, such as "d:g:dev,user:ann".
func ParseACLNames(text string) (ACL, error) { return parseACL(text, false) }

var aclComment = pattern.Lazy(`(^|\s)#.*`)

func parseACL(text string, withAccess bool) (acl ACL, err error) {
	for line := range strings.Lines(text) {
		for word := range strings.SplitSeq(aclComment().ReplaceAllString(line, ""), ",") {
			if word = strings.TrimSpace(word); word == "" {
				continue
			}
			e, ok := parseACLEntry(word, withAccess)
			switch {
			case ok:
				acl = append(acl, e)
			case withAccess:
				return nil, Invalid.Errorf("%.64q is no entry of an ACL; write one such as user:ann:rw- or default:group:dev:r-x", word)
			default:
				return nil, Invalid.Errorf("%.64q names no entry of an ACL; write one such as user:ann or default:group:dev", word)
			}
		}
	}
	if len(acl) == 0 {
		return nil, Invalid.Errorf("no entry of an ACL is given")
	}
	return acl, acl.Check()
}

func parseACLEntry(text string, withAccess bool) (e ACLEntry, ok bool) {
	fields := strings.Split(text, ":")
	spells := func(word string) bool {
		return strings.EqualFold(fields[0], word) || strings.EqualFold(fields[0], word[:1])
	}
	if e.Default = len(fields) > 1 && spells("default"); e.Default {
		fields = fields[1:]
	}
	kind := slices.IndexFunc(aclKindNames, spells)
	if kind < 0 || len(fields) > 3 {
		return e, false
	}
	e.Kind, fields = ACLKind(kind), append(fields, "", "")
	name, letters := fields[1], fields[2]
	if e.Kind >= ACLMask && letters == "" { // Linux takes m:rx and o:r
		name, letters = "", name
	}
	e.Name = strings.ReplaceAll(name, `\040`, " ") // as Linux's getfacl writes a space
	if e.Access, ok = parseAccess(letters); !withAccess {
		e.Access, ok = 0, ok || letters == ""
	}
	return e, ok
}

func parseAccess(text string) (access Mode, ok bool) {
	if len(text) == 1 && text[0] >= '0' && text[0] <= '7' {
		return Mode(text[0] - '0'), true
	}
	for _, letter := range strings.ReplaceAll(text, "-", "") {
		i := strings.IndexRune("xwrX", letter)
		if i < 0 || access&(1<<i) != 0 {
			return 0, false
		}
		access |= 1 << i
	}
	return access, text != ""
}
