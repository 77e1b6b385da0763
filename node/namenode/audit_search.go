package namenode

import (
	"bufio"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// A page of a search ends when it has read auditPageScan bytes, or found auditPageBytes.
const (
	auditPageScan  = 32 << 20
	auditPageBytes = 1 << 20
	// auditReadBytes holds the longest line that is written.
	auditReadBytes = 2 << 20
	// auditScanRate, in bytes a second, leaves most of the searching processor to calls.
	auditScanRate = 512 << 20
)

// auditCursor is where a search goes on. It stays true while files are started, renamed and removed.
type auditCursor struct {
	// After is the name of the last old file that is finished. Offset is in the file that follows it,
	// unless that has been removed and another has its place, which Head, a checksum of its start, tells.
	After  string
	Offset int64
	Head   uint32
	// Left counts down the bytes that the log had when the search began, so that it ends however fast the log grows.
	Left int64
}

// search is the handler of wire.SearchAudit.
func (a *auditor) search(ctx context.Context, call *rpc.Call, r *wire.SearchAuditRequest) (reply wire.SearchAuditReply, err error) {
	log := &a.changes
	if r.Reads {
		log = &a.reads
	}
	if r.Path != "" && !strings.HasPrefix(r.Path, "/") {
		return reply, wire.CheckAbsolutePath(r.Path)
	}
	if log.path == "" {
		return reply, nil
	}
	err = a.searching.with(ctx, func() error {
		var at auditCursor
		if len(r.Cursor) == 0 {
			log.flush()
			at.Left, err = log.size()
		} else if wire.UnmarshalStrict(r.Cursor, &at) != nil || at.Offset < 0 {
			err = wire.Invalid.Errorf("the cursor is not one that this NameNode gave")
		}
		if err != nil {
			return err
		}
		call.ReplyPayload = wire.NewBuffer(0)
		if call.ReplyPayload.B, err = log.searchPage(newAuditFilter(r.AuditQuery), &at, call.ReplyPayload.B); err == nil && at.Left > 0 {
			reply.Cursor, err = wire.Marshal(&at)
		}
		return err
	})
	return reply, err
}

// oldFiles lists the files that are no longer written, oldest first: their names have the time.
func (l *auditLog) oldFiles() (names []string, err error) {
	dir, current := filepath.Split(l.path)
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, strings.TrimSuffix(current, ".log")+"-") && strings.HasSuffix(name, ".log") {
			names = append(names, name)
		}
	}
	return names, unlessAbsent(err)
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// size adds up the log's files. If one is started meanwhile, the sum is too large rather than too small.
func (l *auditLog) size() (int64, error) {
	sizeOf := func(path string) int64 {
		if info, err := os.Stat(path); err == nil {
			return info.Size()
		}
		return 0 // opening it will tell
	}
	total := 1 + sizeOf(l.path)
	names, err := l.oldFiles()
	for _, name := range names {
		total += sizeOf(filepath.Join(filepath.Dir(l.path), name))
	}
	return total, err
}

// openAfter opens the file that follows an old one. name is empty for the current file, and file nil if there is none.
func (l *auditLog) openAfter(after string) (file *os.File, name string, err error) {
	current, currentErr := os.Open(l.path) // first, so that it is listed below if it has just become an old one
	names, err := l.oldFiles()
	for i := 0; i < len(names) && err == nil && file == nil; i++ {
		if name = names[i]; name > after {
			file, err = os.Open(filepath.Join(filepath.Dir(l.path), name))
			err = unlessAbsent(err)
		}
	}
	if file == nil && err == nil {
		return current, "", unlessAbsent(currentErr)
	}
	_ = current.Close() // it was not read, and may be nil
	return file, name, err
}

// searchPage appends matching lines of one file to page, and moves the cursor on.
func (l *auditLog) searchPage(filter *auditFilter, at *auditCursor, page []byte) ([]byte, error) {
	file, name, err := l.openAfter(at.After)
	if file == nil {
		at.Left = 0
		return page, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return page, err
	}
	if headOf(file, at.Offset) != at.Head {
		at.Offset = 0
	}
	began, ended := at.Offset, true
	const coarseClock = time.Minute // a file's times may lag the clock
	if info.ModTime().Add(coarseClock).Before(filter.since) {
		at.Offset = info.Size()
	} else if page, ended, err = scanLines(file, &at.Offset, filter, page); err != nil {
		return page, err
	}
	at.Left -= at.Offset - began
	switch {
	case !ended:
		at.Head = headOf(file, at.Offset)
	case name == "":
		at.Left = 0
	default:
		*at = auditCursor{After: name, Left: at.Left}
	}
	return page, nil
}

// headOf is a checksum of the first bytes of a file, of which so many have been read.
func headOf(file *os.File, read int64) uint32 {
	head := make([]byte, min(read, 256))
	n, _ := file.ReadAt(head, 0) // what it lacks shows in the checksum
	return crc32.ChecksumIEEE(head[:n])
}

// scanLines reads whole lines from offset on, until the page is full or the file has ended.
func scanLines(file *os.File, offset *int64, filter *auditFilter, page []byte) (_ []byte, ended bool, err error) {
	first, began := *offset, time.Now()
	lines := bufio.NewReaderSize(io.NewSectionReader(file, first, 1<<62), auditReadBytes)
	for count := 1; *offset-first < auditPageScan && len(page) < auditPageBytes; count++ {
		line, err := lines.ReadSlice('\n')
		switch {
		case err == nil:
			page = append(page, filter.match(line)...)
		case errors.Is(err, io.EOF):
			return page, true, nil
		case !errors.Is(err, bufio.ErrBufferFull): // which only damage can bring about
			return page, false, err
		}
		if *offset += int64(len(line)); count%256 == 0 {
			runtime.Gosched() // calls go first
			time.Sleep(time.Duration(*offset-first)*time.Second/auditScanRate - time.Since(began))
		}
	}
	return page, false, nil
}
