package namenode

import (
	"context"
	"io"
	"path/filepath"
	"sync"
	"time"

	"github.com/DeRuina/timberjack"
	"github.com/dustin/go-humanize"

	"dfsctl/node/disk"
	"dfsctl/node/metrics"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// The places of the audit logs in a NameNode's directory.
const (
	AuditFile = "audit/audit.log"
	ReadsFile = "audit/reads.log"
)

const (
	auditFileMiB  = 64
	auditOldFiles = 15
	// Lines wait for up to auditInterval, so that they share a system call, and up to maxAuditWaiting bytes of them.
	auditInterval   = 100 * time.Millisecond
	maxAuditWaiting = 16 << 20
	// lossShownFor is how long status goes on saying that lines were lost.
	lossShownFor = time.Hour
)

// auditor keeps the two audit logs. Reads have their own files, so that they never push out a change.
type auditor struct {
	changes, reads auditLog
	// searching has one place, so that searches never take more than one processor.
	searching slots
}

// newAuditor returns one that keeps no files if the disk is simulated.
func newAuditor(fs disk.FS, dir string) *auditor {
	a := &auditor{searching: make(slots, 1)}
	a.changes.out, a.reads.out = io.Discard, io.Discard
	if _, physical := fs.(disk.OS); physical {
		a.changes.useFile(filepath.Join(dir, AuditFile))
		a.reads.useFile(filepath.Join(dir, ReadsFile))
	}
	return a
}

func (a *auditor) add(call *rpc.Call, op string, request any, err error) {
	if _, opens := request.(*wire.LocateRequest); opens && err == nil {
		a.reads.add(call, op, request, err)
	} else {
		a.changes.add(call, op, request, err)
	}
}

// run writes the lines until ctx ends.
func (a *auditor) run(ctx context.Context) {
	var reads sync.WaitGroup
	defer reads.Wait()
	reads.Go(func() { a.reads.run(ctx) })
	a.changes.run(ctx)
}

func (a *auditor) forMetrics() (changes, reads metrics.AuditLog) {
	return a.changes.forMetrics(), a.reads.forMetrics()
}

// auditLog is one series of files. No call ever waits for its disk.
type auditLog struct {
	path string // of the current file
	out  io.Writer

	writing sync.Mutex
	// unwritten is where, after a failure, the next write goes on.
	unwritten []byte

	mu          sync.Mutex
	waiting     []byte
	failure     error // of the last write
	lines, lost int64
	lostAt      time.Time
}

func (l *auditLog) useFile(path string) {
	l.path, l.out = path, &timberjack.Logger{Filename: path, MaxSize: auditFileMiB, MaxBackups: auditOldFiles, FileMode: 0o600}
}

func (l *auditLog) add(call *rpc.Call, op string, request any, err error) {
	now, room := time.Now(), wire.NewBuffer(1<<10)
	defer room.Release()
	line := appendAuditLine(room.B[:0], now, call, op, request, err)
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.waiting)+len(line) > maxAuditWaiting {
		l.lost, l.lostAt = l.lost+1, now
		return
	}
	l.waiting, l.lines = append(l.waiting, line...), l.lines+1
}

func (l *auditLog) run(ctx context.Context) {
	every(ctx, auditInterval, l.flush)
	l.flush()
	if file, ok := l.out.(io.Closer); ok {
		_ = file.Close() // nobody is left to tell
	}
}

func (l *auditLog) flush() {
	l.writing.Lock()
	defer l.writing.Unlock()
	if len(l.unwritten) == 0 {
		l.mu.Lock()
		l.unwritten, l.waiting = l.waiting, l.unwritten
		l.mu.Unlock()
	}
	if len(l.unwritten) == 0 {
		return
	}
	n, err := l.out.Write(l.unwritten)
	l.unwritten = l.unwritten[:copy(l.unwritten, l.unwritten[n:])]
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failure = err
}

func (l *auditLog) forMetrics() metrics.AuditLog {
	l.mu.Lock()
	defer l.mu.Unlock()
	return metrics.AuditLog{Lines: l.lines, Lost: l.lost}
}

func (e *examination) checkAudit(a *auditor) {
	if !e.checkAuditLog(&a.changes, "audit log") {
		e.checkAuditLog(&a.reads, "audit log of reads")
	}
}

func (e *examination) checkAuditLog(l *auditLog, name string) (reported bool) {
	const next = "Free space in the NameNode's directory, or mend its disk. Writing goes on by itself."
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.failure != nil:
		e.report(wire.SeverityWarn, wire.CodeAuditFailed, next, "The %s cannot be written, and %s lines are lost so far: %v", name, humanize.Comma(l.lost), l.failure)
	case time.Since(l.lostAt) < lossShownFor:
		e.report(wire.SeverityWarn, wire.CodeAuditFailed, next, "The %s lacks %s lines, the last from %s, because its disk did not take them.",
			name, humanize.Comma(l.lost), l.lostAt.Format(time.RFC3339))
	default:
		return false
	}
	return true
}
