package checkpoint

import (
	"fmt"
	"io"
	"iter"

	"dfsctl/node/disk"
	"dfsctl/node/journal"
	"dfsctl/node/namespace"
	"dfsctl/wire"
)

// Image is an image or a backup, verified and loaded.
type Image struct {
	wire.ImageInfo
	// Files and Directories are those that Walk yields. Blocks counts all that are held.
	Files, Directories, Blocks int64
	ns                         *namespace.Namespace
}

// ReadImage loads an image's file, a backup, or the newest image in a member's directory.
// If it succeeds, a restore from that file will too.
func ReadImage(fsys disk.FS, path string) (*Image, error) {
	var m merger
	info, err := journal.ReadImage(fsys, path, func(r io.Reader) error { return m.Restore(0, r) })
	if err != nil {
		return nil, err
	}
	tree, _ := m.ns.Totals()
	return &Image{ImageInfo: info, Files: tree.Files, Directories: tree.Directories, Blocks: m.ns.BlockCount(), ns: m.ns}, nil
}

// Walk yields the root and all below it in name order, each directory before its entries. It leaves out the trash.
func (i *Image) Walk() iter.Seq[namespace.Walked] { return i.ns.Walk() }

// Edit is an entry of the log.
type Edit struct {
	TxID wire.TxID
	Term wire.Term
	// Name is the kind of edit. The journal's own entries are "members", whose Request is the
	// roster, and "noop". Those have no Time or User.
	Name    string
	Time    wire.Time
	User    string
	Request map[string]any
}

// ReadEdits gives visit the edits of a segment, or of all those in a member's directory, until it returns an error.
func ReadEdits(fsys disk.FS, path string, visit func(Edit) error) error {
	return journal.ReadEdits(fsys, path, func(entry journal.Entry, roster *wire.Roster) error {
		record := namespace.Record{Edit: "noop"}
		var err error
		if roster != nil {
			record.Edit = "members"
			record.Request, err = wire.Marshal(roster)
		} else if entry.Data != nil {
			record, err = namespace.DecodeRecord(entry.Data)
		}
		edit := Edit{TxID: entry.TxID, Term: entry.Term, Name: record.Edit, Time: record.Time, User: record.User.Name}
		if err == nil && record.Request != nil {
			err = wire.UnmarshalStrict(record.Request, &edit.Request)
		}
		if err != nil {
			return fmt.Errorf("transaction %d: %w", entry.TxID, err)
		}
		return visit(edit)
	})
}
