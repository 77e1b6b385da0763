package webhdfs

import (
	"crypto/md5"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"dfsctl/node/gateway"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// lingerTimeout is how long the rest of a failed upload is read, because Hadoop looks for the reason only once it has sent all.
const lingerTimeout = 5 * time.Second

func (q *request) stream(transfer func() error) error {
	return q.gateway.Transfer(q.ctx, q.caller, q.conn, transfer)
}

// span reads the parameters offset and length, of a file of that size.
func (q *request) span(size int64) (offset, length int64, err error) {
	offset, length = q.number("offset", 0), q.number("length", -1)
	if length < 0 || length > size-offset {
		length = max(size-offset, 0)
	}
	return offset, length, q.invalid
}

func (q *request) spanToRead(size int64) (offset, length int64, err error) {
	if offset, length, err = q.span(size); err == nil && offset > size {
		err = wire.Invalid.Errorf("it has %d bytes, so it cannot be read at %d", size, offset).At(q.path)
	}
	return offset, length, err
}

// prepareOpen finds all the errors that it can, because not every client looks for them in the second step.
func (q *request) prepareOpen() error {
	located, err := client.Query(q.ctx, q.caller.Client, wire.Locate, &wire.LocateRequest{Path: q.path, Offset: wire.PastEveryBlock})
	if err == nil {
		_, _, err = q.spanToRead(located.Status.Size)
	}
	return err
}

func (q *request) open() error {
	return q.stream(func() error {
		file, err := q.caller.Open(q.ctx, q.path)
		if err != nil {
			return err
		}
		defer file.Close()
		offset, length, err := q.spanToRead(file.Status().Size)
		if err != nil {
			return err
		}
		if _, err := file.Seek(offset, io.SeekStart); err != nil {
			return err
		}
		q.setType("application/octet-stream")
		q.w.Header().Set("Content-Length", strconv.FormatInt(length, 10))
		if offset+length == file.Status().Size {
			_, err = file.WriteTo(q.reply) // straight from the reader's own buffers
			return err
		}
		buffer := wire.NewBuffer(int(min(length+1, gateway.WriteBatch)))
		defer buffer.Release()
		_, err = io.CopyBuffer(q.reply, io.LimitReader(file, length), buffer.B)
		return err
	})
}

// checksum puts a file's CRC32C in the only form that Hadoop takes. It depends on the content alone.
func (q *request) checksum() error {
	crc, err := q.caller.Checksum(q.ctx, q.path)
	if err != nil {
		return err
	}
	digest := md5.Sum(binary.BigEndian.AppendUint32(nil, uint32(crc)))
	const crcsPerBlock = 0
	sum := append(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(nil, wire.ChunkSize), crcsPerBlock), digest[:]...)
	return q.json(object{"FileChecksum": object{
		"algorithm": fmt.Sprintf("MD5-of-%dMD5-of-%dCRC32C", crcsPerBlock, wire.ChunkSize), "bytes": hex.EncodeToString(sum), "length": len(sum),
	}})
}

func (q *request) createOptions() (client.CreateOptions, error) {
	flags := q.options("createflag", "create", "overwrite", "sync_block", "lazy_persist", "no_local_write", "should_replicate")
	mode, umask := q.newMode()
	options := client.CreateOptions{
		Masked:     umask != "",
		Umask:      umask,
		Attributes: wire.Attributes{Mode: mode, Replication: int(q.number("replication", 0))},
		BlockSize:  q.number("blocksize", 0),
		Overwrite:  q.flag("overwrite") || slices.Contains(flags, "overwrite"),
		SizeHint:   max(q.http.ContentLength, 0),
	}
	needsParent := q.text("createparent") != "" && !q.flag("createparent")
	if q.invalid != nil {
		return options, q.invalid
	}
	if q.http.Header.Get("Content-Range") != "" {
		return options, wire.Invalid.Errorf("an upload cannot be resumed, and a part would become the whole file; send all of it, without Content-Range").At(q.path)
	}
	err := wire.CheckAbsolutePath(q.path)
	if err == nil && needsParent {
		_, err = q.caller.Stat(q.ctx, path.Dir(q.path))
	}
	return options, err
}

// prepareCreate gives the likely refusals, which Hadoop would otherwise learn of only when it closes the file.
func (q *request) prepareCreate() error {
	options, err := q.createOptions()
	if err != nil {
		return err
	}
	switch old, err := q.caller.Stat(q.ctx, q.path); {
	case errors.Is(err, wire.NotFound):
		for dir := q.path; errors.Is(err, wire.NotFound) && dir != "/"; {
			dir = path.Dir(dir)
			err = q.require(dir, writeAccess)
		}
		return err
	case err != nil:
		return err
	case old.Dir:
		return wire.IsDirectory.At(q.path)
	case !options.Overwrite:
		return wire.Exists.At(q.path)
	}
	return q.require(q.path, writeAccess)
}

// create gives the file its name only when the whole body has arrived and is durable.
func (q *request) create() error {
	return q.receive(func(body io.Reader) error {
		options, err := q.createOptions()
		if err != nil {
			return err
		}
		if _, err = q.caller.Put(q.ctx, q.path, body, options); err == nil {
			q.begin(http.StatusCreated)
		}
		return err
	})
}

func (q *request) prepareAppend() error {
	switch status, err := q.caller.Stat(q.ctx, q.path); {
	case err != nil:
		return err
	case status.Dir:
		return wire.IsDirectory.At(q.path)
	}
	return q.require(q.path, writeAccess)
}

// append adds the whole body or nothing, so that a caller can repeat a request that was cut.
func (q *request) append() error {
	return q.receive(func(body io.Reader) error {
		file, err := q.caller.AppendWith(q.ctx, q.path, client.AppendOptions{Atomic: true})
		if err != nil {
			return err
		}
		defer file.Abort()
		file.Expect(max(q.http.ContentLength, 0))
		if _, err := file.ReadFrom(body); err != nil {
			return err
		}
		return file.Close()
	})
}

// receive is stream for a transfer that takes the request's body.
func (q *request) receive(store func(body io.Reader) error) error {
	body := gateway.UploadOf(q.http)
	err := q.stream(func() error { return store(body) })
	q.callerLeft = new(body.Cut() || q.ctx.Err() != nil) // now, because a caller who is not waited for below has not left
	if err != nil && (body.Begun() || !q.expectsContinue()) && q.conn.SetReadDeadline(time.Now().Add(lingerTimeout)) == nil {
		_, _ = io.Copy(io.Discard, q.http.Body) // the reply is err either way
	}
	return err
}

// expectsContinue reports whether the caller sends its body only once that is read.
func (q *request) expectsContinue() bool {
	return strings.EqualFold(q.http.Header.Get("Expect"), "100-continue")
}

// refuseSpentBody fails a first step that was sent bytes of unknown length. Their source may not
// rewind, and then the second step would get the rest, or nothing, and take that for all.
func (q *request) refuseSpentBody() error {
	if q.http.ContentLength >= 0 || q.expectsContinue() {
		return nil
	}
	if _, err := io.ReadFull(q.http.Body, make([]byte, 1)); err == io.EOF {
		return nil
	}
	return wire.Invalid.Errorf("bytes that are streamed before the redirect would be lost; add %s=true to the URL", secondStep).At(q.path)
}
