package journal

import (
	"maps"
	"net"
	"slices"
	"strings"
	"unicode"

	pb "go.etcd.io/raft/v3/raftpb"

	"dfsctl/wire"
)

// maxMembers keeps the connections between all of them few.
const maxMembers = 32

// membership is who belongs to the group. Images carry it, and an entry that changes it holds the
// whole new one. Its methods only decide, and one that is in use is never altered.
type membership struct {
	wire.Roster `msgpack:",inline"`
	// Group is drawn at random by a format or a restore.
	Group  string        `msgpack:"group"`
	NextID wire.MemberID `msgpack:"next_id"`
	// Claims holds the nonce with which each member that does not vote has joined.
	Claims map[wire.MemberID]string `msgpack:"claims,omitempty"`
}

func (m *membership) clone() *membership {
	copied := *m
	copied.Members, copied.Claims = slices.Clone(m.Members), map[wire.MemberID]string{}
	maps.Copy(copied.Claims, m.Claims)
	return &copied
}

func (m *membership) find(id wire.MemberID) (wire.Member, bool) {
	for _, member := range m.Members {
		if member.ID == id {
			return member, true
		}
	}
	return wire.Member{}, false
}

// removed can be trusted however old m is, because no ID is used twice.
func (m *membership) removed(id wire.MemberID) bool {
	_, present := m.find(id)
	return !present && id < m.NextID
}

// onlyVoter reports whether id decides alone.
func (m *membership) onlyVoter(id wire.MemberID) bool {
	return !slices.ContainsFunc(m.Members, func(member wire.Member) bool { return member.Voter != (member.ID == id) }) && !m.removed(id)
}

func (m *membership) confState() *pb.ConfState {
	state := &pb.ConfState{}
	for _, member := range m.Members {
		if member.Voter {
			state.Voters = append(state.Voters, uint64(member.ID))
		} else {
			state.Learners = append(state.Learners, uint64(member.ID))
		}
	}
	return pb.EnsureConfState(state)
}

// changesFrom is what Raft must be told. Additions come first, so that there is always a voter.
func (m *membership) changesFrom(before *membership) (changes []*pb.ConfChange) {
	add := func(kind pb.ConfChangeType, id wire.MemberID) {
		changes = append(changes, &pb.ConfChange{Type: kind.Enum(), NodeId: new(uint64(id))})
	}
	for _, member := range m.Members {
		if was, present := before.find(member.ID); member.Voter && !was.Voter {
			add(pb.ConfChangeAddNode, member.ID)
		} else if !present {
			add(pb.ConfChangeAddLearnerNode, member.ID)
		}
	}
	for _, member := range before.Members {
		if m.removed(member.ID) {
			add(pb.ConfChangeRemoveNode, member.ID)
		}
	}
	return changes
}

// The methods below return the next membership, or m itself if there is nothing to change.

func (m *membership) invite(name wire.NodeName) (*membership, error) {
	switch member, present := m.Named(name); {
	case name == "" || len(name) > wire.MaxNameBytes || strings.ContainsFunc(string(name), unicode.IsControl):
		return nil, wire.Invalid.Errorf("%.100q is not a node's name", name)
	case member.Joined():
		return nil, wire.Exists.Errorf("%s is a member already; if it has lost its directory, run `dfsctl ha replace %[1]s`", name)
	case present:
		return m, nil
	case len(m.Members) == maxMembers:
		return nil, wire.Invalid.Errorf("a group has at most %d members; remove one first", maxMembers)
	}
	next := m.clone()
	next.Members, next.NextID = append(next.Members, wire.Member{ID: m.NextID, Name: name}), m.NextID+1
	return next, nil
}

func notInvited(name wire.NodeName) error {
	return wire.NotFound.Errorf("%s has not been invited to the cluster; run `dfsctl ha add %[1]s` first", name)
}

func alreadyClaimed(name wire.NodeName) error {
	return wire.Exists.Errorf("%s has joined the cluster before, and its directory is now blank; "+
		"if its directory is lost, run `dfsctl ha replace %[1]s` first", name)
}

func checkAddress(address string) error {
	if _, _, err := net.SplitHostPort(address); err != nil || len(address) > 1024 || strings.ContainsFunc(address, unicode.IsControl) {
		return wire.Invalid.Errorf("the address %.100q is not usable", address)
	}
	return nil
}

func (m *membership) claim(who wire.Identity, request *wire.JoinRequest) (*membership, error) {
	name := wire.NodeName(who.Name)
	if err := checkAddress(request.Address); err != nil {
		return nil, err
	}
	member, invited := m.Named(name)
	switch {
	case request.Nonce == "" || len(request.Nonce) > 100:
		return nil, wire.Invalid.Errorf("a nonce has from 1 to 100 bytes")
	case !invited:
		return nil, notInvited(name)
	case m.Claims[member.ID] == request.Nonce:
		return m, nil
	case member.Joined():
		return nil, alreadyClaimed(name)
	}
	member.Role, member.Address = who.Role, request.Address
	next := m.with(member)
	next.Claims[member.ID] = request.Nonce
	return next, nil
}

// with puts member in the place of the one with its ID.
func (m *membership) with(member wire.Member) *membership {
	next := m.clone()
	next.Members[slices.IndexFunc(m.Members, func(old wire.Member) bool { return old.ID == member.ID })] = member
	if member.Voter {
		delete(next.Claims, member.ID)
	}
	return next
}

func noSuchMember(name wire.NodeName) error {
	return wire.NotFound.Errorf("no member is named %.100q; see `dfsctl ha status`", name)
}

// remove refuses to leave a group that could not work with the members that answer.
func (m *membership) remove(name wire.NodeName, answers func(wire.Member) bool) (*membership, error) {
	leaving, present := m.Named(name)
	if !present {
		return nil, noSuchMember(name)
	}
	next := m.clone()
	next.Members = slices.DeleteFunc(next.Members, func(member wire.Member) bool { return member == leaving })
	delete(next.Claims, leaving.ID)
	if !leaving.Voter {
		return next, nil
	}
	var voters, nameNodes int
	var silent []string
	for _, member := range next.Members {
		if !member.Voter {
			continue
		}
		if voters++; !answers(member) {
			silent = append(silent, string(member.Name))
		} else if member.Role == wire.RoleNameNode {
			nameNodes++
		}
	}
	switch {
	case len(silent) > 0 && voters-len(silent) <= voters/2:
		return nil, wire.Busy.Errorf("without %s there would be no quorum, because there is no answer from %s; bring that back or remove it first",
			name, strings.Join(silent, ", "))
	case nameNodes == 0:
		return nil, wire.Busy.Errorf("%s is the last NameNode that votes and answers; add another first", name)
	}
	return next, nil
}

func (m *membership) replace(name wire.NodeName, answers func(wire.Member) bool) (*membership, error) {
	switch member, present := m.Named(name); {
	case present && !member.Joined():
		return m, nil
	case present && answers(member):
		return nil, wire.Busy.Errorf("%s is running, and has its directory; stop it first if you mean to replace it", name)
	}
	next, err := m.remove(name, answers)
	if err != nil {
		return nil, err
	}
	return next.invite(name)
}
