package s3

import (
	"cmp"
	"encoding/xml"
	"net/http"

	"golang.org/x/sync/errgroup"

	"dfsctl/wire"
	"dfsctl/wire/client"
)

const (
	maxDeletedKeys = 1000
	// deletesAtOnce lets a batch's edits share their syncs.
	deletesAtOnce = 32
)

// remove moves an object to the trash. It reports whether there was one.
func (q *request) remove(o object, version string, etag wire.ETag) (found bool, err error) {
	r := &wire.DeleteRequest{Path: o.path(), Object: wire.FileObject, IfETag: etag}
	if o.isMarker() {
		r.Object = wire.DirectoryObject
	}
	if _, _, inSnapshot := wire.CutSnapshot(r.Path); inSnapshot {
		return false, accessDenied.errorf("What is in a snapshot never changes.")
	}
	if err = cmp.Or(checkVersion(version), o.checkChange()); err == nil && o.key != "" {
		_, err = client.Change(q.ctx, q.caller.Client, wire.Delete, r)
	}
	if err != nil && isAbsence(err) {
		return false, nil
	}
	return err == nil, err
}

func (q *request) deleteObject() error {
	c, err := q.writeCondition()
	if err != nil {
		return err
	} else if !c.overwrite {
		return notImplemented.errorf("A delete takes no If-None-Match.")
	}
	found, err := q.remove(q.object, q.query.Get("versionId"), c.etag)
	if err == nil && !found {
		_, err = q.statBucket(q.bucket)
	}
	if err == nil {
		q.begin(http.StatusNoContent)
	}
	return err
}

// deletion is the document of a DeleteObjects request.
type deletion struct {
	XMLName xml.Name `xml:"Delete"`
	Quiet   bool
	Objects []struct {
		Key, ETag string
		Version   string `xml:"VersionId"`
		// These are conditions that the gateway lacks.
		Size, LastModifiedTime string
	} `xml:"Object"`
}

func (q *request) deleteObjects() error {
	var asked deletion
	if err := q.receiveDocument(q.content, &asked); err != nil {
		return err
	}
	if len(asked.Objects) == 0 || len(asked.Objects) > maxDeletedKeys {
		return malformedXML.errorf("A request deletes from 1 to %d keys.", maxDeletedKeys)
	}
	if _, err := q.statBucket(q.bucket); err != nil {
		return err
	}
	errs := make([]error, len(asked.Objects))
	var deletes errgroup.Group
	deletes.SetLimit(deletesAtOnce)
	for i, o := range asked.Objects {
		if o.Size != "" || o.LastModifiedTime != "" {
			errs[i] = notImplemented.errorf("The only condition that a delete takes is an ETag.")
			continue
		}
		deletes.Go(func() error {
			_, errs[i] = q.remove(object{q.bucket, o.Key}, o.Version, unquoted(o.ETag))
			return nil
		})
	}
	_ = deletes.Wait() // each has its own error
	d := newDocument("DeleteResult", len(errs))
	for i, o := range asked.Objects {
		element := "Deleted"
		if errs[i] != nil {
			element = "Error"
		} else if asked.Quiet {
			continue
		}
		d.open(element)
		if d.text("Key", o.Key); o.Version != "" {
			d.text("VersionId", o.Version)
		}
		if errs[i] != nil {
			f := failureOf(errs[i])
			d.text("Code", f.name)
			d.text("Message", printable(f.message))
		}
		d.close(element)
	}
	return q.send(d)
}
