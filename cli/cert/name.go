package cert

import "dfsctl/wire"

// CheckName refuses a name for which no certificate can be issued.
func CheckName(name string) error { return checkIdentity(wire.Identity{Name: name}) }
