package journal

import (
	"context"
	"slices"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/wait"
)

const searchInterval = 500 * time.Millisecond

// runSearch looks for silent NameNodes at the addresses in this node's settings. A member that
// moves tells the others, but when all move at once, none knows where to tell it.
func (j *Journal[R]) runSearch(ctx context.Context) error {
	for ; ctx.Err() == nil; wait.Sleep(ctx, searchInterval) {
		for _, address := range j.unexplainedAddresses() {
			j.greetAt(ctx, address)
		}
	}
	return nil
}

// unexplainedAddresses are those in the settings at which no member answers. There are none while every NameNode does.
func (j *Journal[R]) unexplainedAddresses() []string {
	answering, lacking := []string{j.self.Address}, false
	for _, p := range *j.peers.Load() {
		if _, err := p.recent(); err == nil {
			answering = append(answering, p.Address)
		} else if p.Role == wire.RoleNameNode {
			lacking = true
		}
	}
	if !lacking {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(j.config.NameNodes), func(address string) bool { return slices.Contains(answering, address) })
}

// greetAt introduces this member to one that has moved to address, which then connects and introduces itself.
func (j *Journal[R]) greetAt(ctx context.Context, address string) {
	status, err := call(ctx, j.pool, wire.Endpoint{Address: address, Role: wire.RoleNameNode}, wire.GetMemberStatus, askTimeout, &wire.Empty{})
	p := j.peer(status.ID)
	if err != nil || p == nil || p.Address == status.Address {
		return
	}
	moved := p.Member
	moved.Address = address
	if link, _, err := j.greet(ctx, moved); err == nil {
		link.Close()
	}
}
