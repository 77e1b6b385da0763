package namespace

import (
	"bytes"
	"strings"

	"dfsctl/node/table"
	"dfsctl/wire"
)

// Edits of multipart uploads. An upload is a directory without a path, which holds its parts by number. It
// and they are charged to its home: the deepest lasting directory that its path had when it began.
var (
	BeginMultipart    = define("begin_multipart", (*txn).beginMultipart).since(wire.Level2)
	CompleteMultipart = define("complete_multipart", (*txn).completeMultipart).since(wire.Level2)
	AbortMultipart    = define("abort_multipart", (*txn).abortMultipart).since(wire.Level2)
	ExpireMultiparts  = define("expire_multiparts", (*txn).expireMultiparts).since(wire.Level2)
)

// multipartName sorts uploads by their paths, and then by their IDs.
func multipartName(path string, id wire.FileID) string { return path + "\x00" + numberName(id) }

func multipartPath(upload *entry) string {
	path, _, _ := strings.Cut(upload.name, "\x00")
	return path
}

func multipartHome(upload *inode) wire.FileID {
	id, _ := table.CutNumber[wire.FileID]([]byte(upload.tail.get(tagHome)))
	return id
}

// homeCharge is what an upload's home pays for the upload, or for something in it.
func homeCharge(upload *inode, sign int64, weight totals) charge {
	return charge{multipartHome(upload), totals{}.plus(sign, totals{stored: weight.stored, xattrs: weight.xattrs, uploading: weight.directories + weight.files})}
}

// findMultipart finds an upload of the user's.
func (v *View) findMultipart(user *wire.Identity, path string, id wire.FileID) (entry, error) {
	upload, found := v.child(multipartsID, multipartName(path, id))
	if found && v.owns(user, &upload.inode) {
		return upload, nil
	}
	if _, err := v.find(user, path); wire.KindOf(err) == wire.IsLink { // it is known by the path that the link leads to
		return upload, err
	}
	return upload, wire.NotFound.Errorf("there is no such upload; it may have been completed or aborted, or have expired").At(path)
}

// requireHome refuses to go on once an upload's path leads elsewhere, where more people might read the file.
func (v *View) requireHome(upload *inode, p *place, path string) error {
	if !v.within(p.dir.id, multipartHome(upload)) {
		return wire.NotFound.Errorf("its directory was moved or deleted while it was being uploaded").At(path)
	}
	return nil
}

func (t *txn) beginMultipart(r *wire.BeginMultipartRequest) error {
	if len(r.Path) > wire.MaxMultipartPath || !strings.HasPrefix(r.Path, "/") {
		return wire.Invalid.Errorf("a multipart upload's path must start with /, and have up to %d bytes", wire.MaxMultipartPath).At(r.Path)
	}
	p, err := t.placeFor(&wire.CreateRequest{Path: r.Path, Object: true, Overwrite: true, Attributes: wire.Attributes{Xattrs: &r.Xattrs}}, inode{})
	if err != nil {
		return err
	}
	home := t.lastingDirectory(&p)
	if err := t.requireRoom(r.Path, charge{home, totals{uploading: 1}}); err != nil { // even if it is to replace a file
		return err
	}
	upload := t.newInode(wire.KindDirectory, 0)
	upload.setDigests(&wire.Digests{Kind: r.Kind, Composite: r.Composite})
	upload.tail = upload.tail.with(tagHome, numberName(home))
	t.setXattrs(&upload, r.Xattrs)
	t.attach(multipartsID, multipartName(r.Path, upload.id), upload)
	t.charges.add(homeCharge(&upload, +1, totals{directories: 1, xattrs: upload.xattrBytes()}))
	t.File = &wire.OpenFile{ID: upload.id}
	return nil
}

// placeForPart is placeFor for a part. The place's directory is the upload's home, and its target the upload.
func (t *txn) placeForPart(r *wire.CreateRequest, stored int64) (place, error) {
	if r.Part < 1 || r.Part > wire.MaxParts || r.Kind != wire.CreateWhole && r.Kind != wire.CreateUpload {
		return place{}, wire.Invalid.Errorf("a part has a number from 1 to %d, and is not visible while it is written", wire.MaxParts).At(r.Path)
	}
	upload, err := t.findMultipart(t.user, r.Path, r.Multipart)
	if err := firstError(err, t.checkPartRights(r)); err != nil {
		return place{}, err
	}
	goal, err := t.resolve(t.user, r.Path)
	if err := firstError(err, t.requireHome(&upload.inode, &goal, r.Path)); err != nil {
		return place{}, err
	}
	growth := totals{files: 1, stored: stored}
	if old, resent := t.child(upload.id, numberName(uint64(r.Part))); resent {
		growth = growth.plus(-1, t.weight(&old.inode))
	}
	return place{dir: t.directoryEntry(multipartHome(&upload.inode)), target: upload},
		firstError(t.requireLink(&goal, r.Path, true), t.requireRoom(r.Path, homeCharge(&upload.inode, +1, growth)))
}

// checkPartRights asks for no permission, because a part's rights can only narrow those of the file that it joins.
func (t *txn) checkPartRights(r *wire.CreateRequest) error {
	if _, known := t.principalIDs[r.Group]; r.Group != "" && !known {
		return wire.Invalid.Errorf("no file has the group %.64q", r.Group).At(r.Path)
	}
	return t.checkAttributes(&wire.Attributes{Mode: r.Mode, ACL: r.ACL}, wire.KindFile, 0, r.Path)
}

// addPart puts a closed file in an upload, in place of any part with its number.
func (t *txn) addPart(upload *entry, r *wire.CreateRequest, part inode) entry {
	t.assign(&part, &wire.Attributes{Group: r.Group, Mode: r.Mode, ACL: r.ACL})
	name := numberName(uint64(r.Part))
	if old, resent := t.child(upload.id, name); resent {
		t.unlink(upload, &old)
		t.charges.add(homeCharge(&upload.inode, -1, t.weight(&old.inode)))
		t.destroy(old.inode)
	}
	t.recount(upload, +1)
	t.charges.add(homeCharge(&upload.inode, +1, t.weight(&part)))
	return t.attach(upload.id, name, part)
}

// chosenParts returns the parts that a request names, and their size and coded part together.
func (t *txn) chosenParts(r *wire.CompleteMultipartRequest) (parts []place, content inode, err error) {
	if len(r.Parts) == 0 {
		return nil, content, wire.Invalid.Errorf("an upload needs at least one part").At(r.Path)
	}
	for i, chosen := range r.Parts {
		if chosen.Number < 1 || i > 0 && chosen.Number <= r.Parts[i-1].Number {
			return nil, content, wire.Invalid.Errorf("the numbers of the parts must rise").At(r.Path)
		}
		part, found := t.child(r.Multipart, numberName(uint64(chosen.Number)))
		if !found || part.id != chosen.ID {
			return nil, content, wire.Stale.Errorf("part %d is missing, or has been sent again", chosen.Number).At(r.Path)
		}
		parts = append(parts, place{target: part})
		content.size, content.coded = content.size+part.size, content.coded.plus(part.coded)
	}
	return parts, content, t.requireFewBlocks(parts, r.Path)
}

func (t *txn) completeMultipart(r *wire.CompleteMultipartRequest) error {
	upload, err := t.findMultipart(t.user, r.Path, r.Multipart)
	if err != nil {
		return err
	}
	parts, content, err := t.chosenParts(r)
	if err := firstError(err, errorAt(r.Digests.Check(), r.Path)); err != nil {
		return err
	}
	first := &parts[0].target
	creation := &wire.CreateRequest{
		Path: r.Path, Object: true, Overwrite: r.Overwrite, IfETag: r.IfETag,
		Attributes: wire.Attributes{Replication: first.replication, Xattrs: new(t.xattrsOf(&upload.inode))},
	}
	refund := homeCharge(&upload.inode, -1, t.weight(&upload.inode))
	p, err := t.placeFor(creation, content, refund)
	if err := firstError(err, t.requireHome(&upload.inode, &p, r.Path)); err != nil {
		return err
	}
	file := t.newInode(wire.KindFile, defaultFileMode)
	file.replication, file.blockSize, file.coded = first.replication, first.blockSize, content.coded
	for i := range parts {
		part := &parts[i].target
		t.erase(part)
		for _, x := range t.cut(&part.inode, 0) {
			t.push(&file, x)
			t.updateBlock(x.block, func(b *BlockInfo) { t.replicate(b, file.replication, false) })
		}
	}
	t.recount(&upload, -int64(len(parts)))
	t.dropMultipart(&upload, refund)
	file.setDigests(r.Digests)
	joined := t.publish(&p, creation, file)
	for i := range parts {
		if from := parts[i].target.rights; i == 0 || from != parts[i-1].target.rights {
			joined.mode = t.limitReaders(joined.rights, from)
		}
	}
	t.store(joined)
	return nil
}

func (t *txn) dropMultipart(upload *entry, refund charge) {
	t.charges.add(refund)
	t.erase(upload)
	t.destroy(upload.inode)
}

func (t *txn) abortMultipart(r *wire.AbortMultipartRequest) error {
	upload, err := t.findMultipart(t.user, r.Path, r.Multipart)
	if err == nil {
		t.dropMultipart(&upload, homeCharge(&upload.inode, -1, t.weight(&upload.inode)))
	}
	return err
}

// ExpireMultipartsRequest names uploads to destroy, unless they have just got a part.
type ExpireMultipartsRequest struct {
	IDs []wire.FileID `msgpack:"ids"`
	// Before is the date before which they were last used.
	Before wire.Time `msgpack:"before"`
}

// isAbandoned is also true of an upload whose home is gone for good. It can never be completed, and no quota pays for it.
func (v *View) isAbandoned(upload *inode, before wire.Time) bool {
	_, housed := v.directory(multipartHome(upload))
	return upload.mtime < before || !housed
}

// AbandonedMultiparts returns a batch of the uploads that are due at a date. It looks at them all, so give it a frozen view.
func (v *View) AbandonedMultiparts(now wire.Time) ExpireMultipartsRequest {
	const batch = 256
	r := ExpireMultipartsRequest{Before: now - millis(wire.MultipartLife)}
	for _, upload := range v.children(multipartsID, "") {
		if v.isAbandoned(upload, r.Before) {
			if r.IDs = append(r.IDs, upload.id); len(r.IDs) == batch {
				break
			}
		}
	}
	return r
}

func (t *txn) expireMultiparts(r *ExpireMultipartsRequest) error {
	for _, id := range r.IDs {
		if upload := t.directoryEntry(id); upload.parent == multipartsID && t.isAbandoned(&upload.inode, r.Before) {
			t.dropMultipart(&upload, homeCharge(&upload.inode, -1, t.weight(&upload.inode)))
		}
	}
	return nil
}

func (v *View) describeMultipart(upload *inode) wire.Multipart {
	d, _ := upload.storedDigests()
	return wire.Multipart{ID: upload.id, Owner: v.principals[upload.owner], Began: upload.atime, Kind: d.Kind, Composite: d.Composite}
}

// ListParts describes an upload and a page of its parts.
func (v *View) ListParts(user *wire.Identity, r *wire.ListPartsRequest) (wire.ListPartsReply, error) {
	upload, err := v.findMultipart(user, r.Path, r.Multipart)
	if err != nil {
		return wire.ListPartsReply{}, err
	}
	reply := wire.ListPartsReply{Multipart: v.describeMultipart(&upload.inode)}
	for name, part := range v.childrenFrom(upload.id, numberName(uint64(max(r.After, 0))+1)) {
		if reply.More = len(reply.Parts) >= min(r.Limit, wire.MaxPage); reply.More {
			break
		}
		number, _ := table.CutNumber[uint64](name)
		digests, _ := part.storedDigests()
		reply.Parts = append(reply.Parts, wire.Part{PartID: wire.PartID{Number: int(number), ID: part.id}, Size: part.size, ModTime: part.mtime, Digests: digests})
	}
	return reply, nil
}

// ListMultiparts returns a page of uploads. It passes over those of other users, so give it a frozen view.
func (v *View) ListMultiparts(user *wire.Identity, r *wire.ListMultipartsRequest) (reply wire.ListMultipartsReply, err error) {
	p, err := v.find(user, r.Path)
	if err != nil {
		return reply, err
	}
	dir, size := wire.JoinPath(p.path, ""), 0
	prefix := []byte(dir + r.Prefix)
	for name, n := range v.childrenFrom(multipartsID, max(string(prefix), multipartName(dir+r.Start, r.After)+"\x00")) {
		if !bytes.HasPrefix(name, prefix) {
			break
		}
		if home := multipartHome(n); !v.owns(user, n) || !v.within(home, p.target.id) && !v.within(p.target.id, home) {
			continue
		}
		if reply.More = pageFull(len(reply.Multiparts), size); reply.More {
			break
		}
		upload := v.describeMultipart(n)
		upload.Key = multipartPath(&entry{name: string(name)})[len(dir):]
		reply.Multiparts, size = append(reply.Multiparts, upload), size+len(upload.Key)
	}
	return reply, nil
}
