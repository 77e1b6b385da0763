package mount

import (
	"hash/crc32"
	"os/user"
	"strconv"
	"sync"

	"dfsctl/wire"
)

// firstStandIn begins the numbers that are shown for names which this host does not know. systemd leaves this range unused.
const firstStandIn, standIns = 0x7000_0000, 0x0f00_0000

// Owners translates between the cluster's names of users and groups, and this host's numbers.
type Owners struct {
	users, groups directory
	// ownGroup, unless it is nil, is shown for a file's group that this host does not know. That keeps
	// rsync and cp from trying to give every copy the local user's group.
	ownGroup *uint32
}

// directory remembers the host's answers.
type directory struct {
	idOf   func(name string) (string, error)
	nameOf func(id string) (string, error)

	mu    sync.Mutex
	ids   map[string]uint32
	names map[uint32]string
}

func newOwners(config *Config) *Owners {
	o := &Owners{
		users: directory{
			idOf:   asking(user.Lookup, func(u *user.User) string { return u.Uid }),
			nameOf: asking(user.LookupId, func(u *user.User) string { return u.Username }),
			ids:    map[string]uint32{}, names: map[uint32]string{},
		},
		groups: directory{
			idOf:   asking(user.LookupGroup, func(g *user.Group) string { return g.Gid }),
			nameOf: asking(user.LookupGroupId, func(g *user.Group) string { return g.Name }),
			ids:    map[string]uint32{}, names: map[uint32]string{},
		},
	}
	// Root may mount for a local user, whose files must then be shown as theirs.
	if _, err := o.users.idOf(config.Identity.Name); err != nil || !config.Shared {
		o.users.ids[config.Identity.Name], o.users.names[config.UID] = config.UID, config.Identity.Name
	}
	if !config.Shared { // where the kernel checks permissions, that would grant them
		o.ownGroup = new(config.GID)
	}
	return o
}

func asking[T any](lookUp func(string) (*T, error), field func(*T) string) func(string) (string, error) {
	return func(key string) (string, error) {
		found, err := lookUp(key)
		if err != nil {
			return "", err
		}
		return field(found), nil
	}
}

func (d *directory) id(name string) uint32 {
	d.mu.Lock()
	defer d.mu.Unlock()
	if id, known := d.ids[name]; known {
		return id
	}
	digits, err := d.idOf(name)
	if err != nil {
		digits = name // as sync stores an owner who has no name
	}
	number, err := strconv.ParseUint(digits, 10, 32)
	id := uint32(number)
	if err != nil {
		for id = firstStandIn + crc32.ChecksumIEEE([]byte(name))%standIns; d.names[id] != ""; {
			id++
		}
		d.names[id] = name
	}
	d.ids[name] = id
	return id
}

func (d *directory) name(id uint32) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.names[id] == "" {
		digits := strconv.FormatUint(uint64(id), 10)
		if d.names[id], _ = d.nameOf(digits); d.names[id] == "" {
			d.names[id] = digits
		}
	}
	return d.names[id]
}

// Of returns the numbers to show for a file's owner and group.
func (o *Owners) Of(status *wire.FileStatus) (uid, gid uint32) {
	uid, gid = o.users.id(status.Owner), o.groups.id(status.Group)
	if o.ownGroup != nil && gid >= firstStandIn && gid < firstStandIn+standIns {
		gid = *o.ownGroup
	}
	return uid, gid
}

// UserName returns the cluster's name for a local user.
func (o *Owners) UserName(uid uint32) string { return o.users.name(uid) }

// GroupName returns the cluster's name for a local group.
func (o *Owners) GroupName(gid uint32) string { return o.groups.name(gid) }
