package journal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

// ReadImage verifies an image or a backup, and gives use the state in it. For a member's directory
// it reads the newest image.
func ReadImage(fsys disk.FS, path string, use func(io.Reader) error) (wire.ImageInfo, error) {
	image, err := openAnyImage(fsys, path)
	if err != nil {
		return wire.ImageInfo{}, err
	}
	defer image.file.Close()
	return wire.ImageInfo{Cluster: image.cluster, TxID: image.header.TxID, Time: image.header.Time, Size: image.size}, image.read(use)
}

// locate returns the folder that path means and, if path is a file, its name there.
func locate(fsys disk.FS, path string) (d directory, name string, err error) {
	info, err := fsys.Stat(path)
	switch {
	case err != nil:
		return d, "", err
	case !info.IsDir():
		return directory{disk: fsys, dir: filepath.Dir(path)}, filepath.Base(path), nil
	case requireAbsent(fsys, filepath.Join(path, currentDir)) != nil:
		path = filepath.Join(path, currentDir)
	}
	return directory{disk: fsys, dir: path}, "", nil
}

func openAnyImage(fsys disk.FS, path string) (soundImage, error) {
	d, name, err := locate(fsys, path)
	if err != nil {
		return soundImage{}, err
	}
	if name == "" {
		files, err := d.list()
		if err != nil || len(files.images) == 0 {
			return soundImage{}, errors.Join(err, wire.NotFound.Errorf("%s holds no image", path))
		}
		name = imageName(files.images[len(files.images)-1])
	}
	file, err := fsys.OpenFile(d.path(name), os.O_RDONLY)
	if err != nil {
		return soundImage{}, err
	}
	image, err := d.checkImage(file, name)
	if err != nil {
		return image, errors.Join(err, file.Close())
	}
	return image, nil
}

// ReadEdits gives visit the entries of a segment, or of all those in a member's directory, until it
// returns an error. An entry that changes the members comes with them, and without Data. Damage is
// reported after all that can be read.
func ReadEdits(fsys disk.FS, path string, visit func(Entry, *wire.Roster) error) error {
	d, name, err := locate(fsys, path)
	if err != nil {
		return err
	}
	files, err := d.list()
	if err != nil {
		return err
	}
	found := false
	var damage []error
	for i, named := range files.segments {
		if name != "" && name != named.name() {
			continue
		}
		if previous := files.segments[max(i-1, 0)]; found && previous.finished && previous.last+1 < named.first {
			damage = append(damage, wire.Corrupt.Errorf("%s lacks the transactions from %d to %d", d.dir, previous.last+1, named.first-1))
		}
		found = true
		s, err := d.scanSegment(named)
		if err == nil && named.finished && s.last < named.last {
			err = d.damaged(named.name(), fmt.Sprintf("it ends after transaction %d", s.last))
		}
		if damage = append(damage, err); s == nil {
			continue
		}
		if s.otherName = named.name(); named.finished {
			s.last = min(s.last, named.last)
		} else if i+1 < len(files.segments) {
			s.last = min(s.last, files.segments[i+1].first-1)
		}
		if err := d.eachEntry(s, s.first, func(entry *pb.Entry) error { return visitEntry(entry, visit) }); err != nil {
			return err
		}
	}
	if !found {
		return wire.NotFound.Errorf("%s is neither a member's directory nor a segment of edits under its own name", path)
	}
	return errors.Join(damage...)
}

func visitEntry(entry *pb.Entry, visit func(Entry, *wire.Roster) error) error {
	if entry.GetType() == pb.EntryNormal {
		return visit(entryOf(entry), nil)
	}
	members, err := readNote(entry)
	switch {
	case err != nil:
		return err
	case members == nil:
		return visit(entryOf(entry), nil)
	}
	return visit(entryOf(entry), &members.Roster)
}

func (d directory) eachEntry(s *segment, from uint64, visit func(*pb.Entry) error) error {
	for from = max(from, s.first); from <= s.last; {
		entries, err := d.readEntries(s, from, s.last+1)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if err := visit(entry); err != nil {
				return err
			}
		}
		from += uint64(len(entries))
	}
	return nil
}

// bootstrap makes dir the storage of a new group of one, at the transaction and term of header.
func bootstrap(fsys disk.FS, dir string, cluster wire.ClusterID, self wire.Member, header imageHeader, id wire.MemberID, state io.WriterTo) error {
	self.ID, self.Role, self.Voter = id, wire.RoleNameNode, true
	header.Time = wire.TimeOf(time.Now())
	header.Members = &membership{Roster: wire.Roster{Version: header.TxID, Members: []wire.Member{self}}, Group: rand.Text(), NextID: id + 1}
	return format(fsys, dir, cluster, self.Name, func(aside directory) (wire.MemberID, imageHeader, error) {
		return id, header, aside.writeImage(context.Background(), header, state)
	})
}
