package s3

import (
	"cmp"
	"crypto/md5" //nolint:gosec // S3's ETag
	"encoding/hex"
	"encoding/xml"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

// minPartBytes is S3's least for all parts but the last. It also keeps a file from having many tiny blocks.
const minPartBytes = 5 << 20

// completion is the document of a CompleteMultipartUpload request.
type completion struct {
	XMLName xml.Name `xml:"CompleteMultipartUpload"`
	Parts   []struct {
		Number int `xml:"PartNumber"`
		ETag   string
		// Others has the part's checksum, in an element that is named for the algorithm.
		Others []struct {
			XMLName xml.Name
			Text    string `xml:",chardata"`
		} `xml:",any"`
	} `xml:"Part"`
}

// digests returns the MD5 that the object has if the ETags are right.
func (c *completion) digests() *wire.Digests {
	h := md5.New() //nolint:gosec // as above
	for _, part := range c.Parts {
		sum, _ := hex.DecodeString(string(unquoted(part.ETag))) // any other text is no part's ETag
		h.Write(sum)
	}
	return &wire.Digests{MD5: h.Sum(nil), Parts: len(c.Parts)}
}

// choose returns those of an upload's parts that the document names.
func (c *completion) choose(stored []wire.Part) (chosen []wire.Part, err error) {
	for i, asked := range c.Parts {
		if i > 0 && asked.Number <= c.Parts[i-1].Number {
			return nil, invalidPartOrder.errorf("The parts must be listed in rising order of their numbers.")
		}
		at, found := slices.BinarySearchFunc(stored, asked.Number, func(p wire.Part, number int) int { return cmp.Compare(p.Number, number) })
		if !found || stored[at].Digests.ETag() != unquoted(asked.ETag) {
			return nil, invalidPart.errorf("Part %d was not uploaded, or has another ETag.", asked.Number)
		}
		part := stored[at]
		for _, other := range asked.Others {
			name, isChecksum := strings.CutPrefix(other.XMLName.Local, "Checksum")
			if has := checksumOf(part.Digests.Kind); isChecksum && other.Text != "" && (has == nil || has.name != name || other.Text != checksumText(&part.Digests)) {
				return nil, invalidPart.errorf("Part %d does not have that %.16s.", asked.Number, name)
			}
		}
		chosen = append(chosen, part)
	}
	if i := slices.IndexFunc(chosen, func(p wire.Part) bool { return p.Size < minPartBytes }); i >= 0 && i < len(chosen)-1 {
		return nil, entityTooSmall.errorf("Part %d has %d bytes, and all but the last need 5 MiB.", chosen[i].Number, chosen[i].Size)
	}
	return chosen, nil
}

// joinChecksums gives digests the checksum that the upload was begun with, or that the header claims, and checks that claim.
func joinChecksums(d *wire.Digests, upload *wire.Multipart, parts []wire.Part, header http.Header) error {
	c, composite, claimed := checksumOf(upload.Kind), upload.Composite, ""
	for _, other := range checksums {
		if given := header.Get(other.header); given != "" {
			if claimed != "" || c != nil && c != other {
				return invalidRequest.errorf("The upload was begun with another checksum than %s.", other.name)
			} else if c == nil {
				c, composite = other, strings.Contains(given, "-") || other.polynomial == 0
			}
			claimed = given
		}
	}
	if c == nil {
		return nil
	} else if slices.ContainsFunc(parts, func(p wire.Part) bool { return p.Digests.Kind != c.kind }) {
		return invalidRequest.errorf("Not every part has a %s. Name the algorithm when the upload is begun.", c.name)
	}
	d.Kind, d.Composite, d.Checksum = c.kind, composite, c.join(parts, composite)
	if text := checksumText(d); claimed != "" && claimed != text && claimed+"-"+strconv.Itoa(d.Parts) != text {
		return badDigest.errorf("The parts do not add up to that %s.", c.name)
	}
	return nil
}

func (q *request) completeMultipart() error {
	var asked completion
	condition, err := q.writeCondition()
	if err != nil {
		return err
	} else if err := q.receiveDocument(q.openBody, &asked); err != nil {
		return err
	} else if len(asked.Parts) == 0 || len(asked.Parts) > wire.MaxParts {
		return malformedXML.errorf("An upload is completed with 1 to %d parts.", wire.MaxParts)
	}
	digests := asked.digests()
	if err = q.join(&asked, digests, condition); err != nil {
		if failureOf(err).code != noSuchUpload {
			return err
		}
		// A client repeats the request if the reply was lost, and the object is then as it asks.
		made, absent := q.stat(q.object)
		if absent != nil || made.ETag != digests.ETag() {
			return err
		}
		digests = made.Digests
	}
	d := q.uploadDocument("CompleteMultipartUploadResult", 0)
	d.text("Location", string(appendURIEncoded(nil, q.path(), true)))
	if d.text("ETag", quoted(digests.ETag())); d.checksum(digests) {
		d.text("ChecksumType", checksumType(digests.Composite))
	}
	return q.send(d)
}

// join makes the object in one edit, which moves no bytes.
func (q *request) join(asked *completion, digests *wire.Digests, condition writeCondition) error {
	var stored wire.ListPartsReply
	for after, more := 0, true; more; {
		page, err := q.parts(after, wire.MaxPage)
		if err != nil {
			return err
		}
		stored.Multipart, stored.Parts = page.Multipart, append(stored.Parts, page.Parts...)
		if more = page.More; more {
			after = page.Parts[len(page.Parts)-1].Number
		}
	}
	parts, err := asked.choose(stored.Parts)
	if err != nil {
		return err
	} else if err := joinChecksums(digests, &stored.Multipart, parts, q.http.Header); err != nil {
		return err
	}
	r := &wire.CompleteMultipartRequest{Path: q.path(), Multipart: stored.Multipart.ID, Digests: digests, Overwrite: condition.overwrite, IfETag: condition.etag}
	var size int64
	for _, part := range parts {
		r.Parts, size = append(r.Parts, part.PartID), size+part.Size
	}
	if claimed := q.header("X-Amz-Mp-Object-Size"); claimed != "" && claimed != strconv.FormatInt(size, 10) {
		return invalidRequest.errorf("The parts have %d bytes, and x-amz-mp-object-size claims another size.", size)
	}
	switch _, err = client.Change(q.ctx, q.caller.Client, wire.CompleteMultipart, r); {
	case errors.Is(err, wire.Stale):
		return invalidPart.because(err)
	case errors.Is(err, wire.NotFound) && condition.etag != "" && errorOf(q.parts(0, 0)) == nil:
		return err // it is the object that is missing
	}
	return q.noUpload(err)
}
