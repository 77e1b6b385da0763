package authority

import (
	"strconv"
	"strings"

	"dfsctl/wire"
)

// prefixes begin the names that nodes get when nobody chooses one.
var prefixes = map[wire.Role]string{
	wire.RoleNameNode:       "nn",
	wire.RoleJournalNode:    "jn",
	wire.RoleCheckpointNode: "cn",
	wire.RoleDataNode:       "dn",
	wire.RoleGateway:        "gw",
}

// FreeName returns the first of a role's names, such as dn1, dn2 and so on, that is not taken.
func FreeName(role wire.Role, taken func(name string) bool) string {
	for number := 1; ; number++ {
		if name := prefixes[role] + strconv.Itoa(number); !taken(name) {
			return name
		}
	}
}

// RoleOfName returns the role for which FreeName could return name, or "" if there is none.
func RoleOfName(name string) wire.Role {
	for role, prefix := range prefixes {
		if number, found := strings.CutPrefix(name, prefix); found {
			if _, err := strconv.ParseUint(number, 10, 16); err == nil {
				return role
			}
		}
	}
	return ""
}
