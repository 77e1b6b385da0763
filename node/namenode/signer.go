package namenode

import (
	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// tokenSigner makes block tokens, with the keys in the namespace.
type tokenSigner struct {
	self        *wire.Identity
	credentials *wire.Credentials
	clock       *clock
}

func (s *tokenSigner) readToken(ns *namespace.Namespace, user *wire.Identity, block wire.Block) wire.Token {
	return s.sign(ns, user, wire.Grant{Blocks: wire.BlockRange{First: block.ID, Count: 1}, Length: block.Length})
}

// grantRead gives a located block its tokens.
func (s *tokenSigner) grantRead(ns *namespace.Namespace, user *wire.Identity, located *wire.LocatedBlock) {
	if located.Token = s.readToken(ns, user, located.Block); located.Coded != nil {
		located.Coded.Token = s.sign(ns, user, located.Coded.Coding.ReadGrant())
	}
}

func (s *tokenSigner) writeToken(ns *namespace.Namespace, user *wire.Identity, blocks wire.BlockRange, stamp wire.Stamp) wire.Token {
	return s.sign(ns, user, wire.Grant{Blocks: blocks, Write: stamp, Length: wire.MaxBlockSize})
}

func (s *tokenSigner) sign(ns *namespace.Namespace, user *wire.Identity, grant wire.Grant) wire.Token {
	grant.User, grant.Serial = user.Name, user.Serial
	if user == s.self { // whose certificate may have been renewed, and the first one revoked
		grant.Serial = s.credentials.Current().Serial
	}
	grant.Expires = wire.TimeOf(s.clock.date().Add(ns.Policy().TokenLife))
	return ns.Settings.Keys.Sign(grant)
}
